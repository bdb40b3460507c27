package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// keyList spells so many keys, a step apart.
func keyList(first, step, count int) string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = fmt.Sprint(first + i*step)
	}
	return strings.Join(keys, ",")
}

func (c *client) tag(sql string) string {
	c.t.Helper()
	statements, err := c.Parse(sql)
	var prepared *Prepared
	if err == nil {
		prepared, err = c.Prepare(c.t.Context(), statements[0], nil)
	}
	tag := ""
	if err == nil {
		tag, err = c.Execute(c.t.Context(), prepared, nil, c)
	}
	if err != nil {
		c.t.Fatalf("%.80s: %v", sql, err)
	}
	return tag
}

// The twin has no key, so its rows are found and logged the usual way.
func TestRowsLeaveByKeyAsTheyWouldWhole(t *testing.T) {
	views := []string{
		"SELECT part, count(*), sum(n), max(note) FROM @ GROUP BY part",
		"SELECT count(*), sum(a.n - b.n) FROM @ a JOIN @ b ON b.id = a.n AND b.part = a.part",
		"SELECT note FROM @ ORDER BY n DESC, id, part LIMIT 3",
	}
	for tenant := range 10 {
		views = append(views, fmt.Sprintf("SELECT count(*), sum(id) FROM @ WHERE tenant = %d", tenant))
	}
	for name, variant := range map[string]Options{
		"one worker": {Workers: 1},
		"three":      {Workers: 3},
		"in steps":   {Workers: 2, Testing: Testing{StepRows: 700}},
		"spilling":   {Workers: 2, Memory: 1, Testing: Testing{SmallBuffers: true, BufferBytes: 64 << 10}},
	} {
		for _, views := range [][]string{nil, views[:1], views} {
			t.Run(fmt.Sprint(name, " under ", len(views)), func(t *testing.T) {
				t.Parallel()
				checkLeavingByKey(t, variant, views)
			})
		}
	}
}

func checkLeavingByKey(t *testing.T, options Options, views []string) {
	disk := vfs.NewCrashableMem()
	options.DataDir, options.Testing.FS, options.Testing.CheckpointEvery = "data", disk, -1
	c := connect(t, openEngine(t, options))
	checks := []string{"SELECT count(*), md5(string_agg(x::text, '' ORDER BY id, part)) FROM @ x"}
	for table, key := range map[string]string{"keyed": ", PRIMARY KEY (id, part)", "twin": ""} {
		c.run("CREATE TABLE " + table + " (note text, part smallint, n int, id int, tenant int" + key + ")")
		c.run("INSERT INTO " + table + " SELECT nullif(i % 7, 0), i % 3, i % 1000, i / 3, i % 11 FROM generate_series(0, 8999) i")
		for i, view := range views {
			c.run(strings.ReplaceAll(fmt.Sprintf("CREATE MATERIALIZED VIEW @%d AS %s", i, view), "@", table))
		}
	}
	for i := range views {
		checks = append(checks, fmt.Sprintf("SELECT x::text FROM @%d x ORDER BY 1", i))
	}
	for _, statement := range []string{
		"DELETE FROM @ WHERE id = ANY ('{" + keyList(0, 5, 500) + ",5,NULL,-1}') AND part IN (0, 2, 2, NULL, 7)",
		"DELETE FROM @ WHERE id = ANY ('{" + keyList(0, 5, 500) + "}') AND part = 0",
		"DELETE FROM @ WHERE id = ANY ('{" + keyList(1<<32+1, 1, 400) + ",1}'::bigint[]) AND part IN (1, 65538)",
		"DELETE FROM @ WHERE id IN (" + keyList(1, 7, 300) + ",2.0,3.5) AND part = 1",
		"DELETE FROM @ WHERE id IN (" + keyList(2, 7, 300) + ") AND part = 1 AND n > 500",
		"UPDATE @ SET id = id + 10000, n = n + 1 WHERE id % 4 = 0",
		"UPDATE @ SET id = id + 1 WHERE id < 2000",
		"DELETE FROM @ WHERE tenant = 3",
		"ALTER TABLE @ ADD COLUMN later int",
		"DELETE FROM @ WHERE id = ANY ('{" + keyList(0, 2, 2000) + "}') AND part IN (0, 1, 2)",
	} {
		keyed, twin := strings.NewReplacer("@", "keyed"), strings.NewReplacer("@", "twin")
		if strings.HasPrefix(statement, "UPDATE @ SET id = id + 1 ") {
			c.run("DELETE FROM keyed WHERE id = 2000; DELETE FROM twin WHERE id = 2000")
		}
		if got, want := c.tag(keyed.Replace(statement)), c.tag(twin.Replace(statement)); got != want {
			t.Fatalf("%.60s: got %s, want %s", statement, got, want)
		}
		options.Testing.FS = disk.CrashClone(vfs.CrashCloneCfg{})
		recovered := connect(t, openEngine(t, options))
		for _, check := range checks {
			want := c.run(twin.Replace(check))
			c.expect(keyed.Replace(check), want)
			recovered.expect(keyed.Replace(check), want)
		}
	}
}

func TestManyDeletedRowsAreLoggedByTheirKeys(t *testing.T) {
	disk := vfs.NewCrashableMem()
	options := Options{DataDir: "data", Testing: Testing{FS: disk, CheckpointEvery: -1}}
	c := connect(t, openEngine(t, options))
	c.run("CREATE TABLE t (note text, id text PRIMARY KEY); INSERT INTO t SELECT 'note', i FROM generate_series(1, 2000) i; CHECKPOINT")
	c.run("DELETE FROM t WHERE id = ANY ('{" + keyList(1, 1, 500) + "}'); DELETE FROM t WHERE id::int <= 1000; DELETE FROM t WHERE id = '2000'")
	var widths []int
	err := c.engine.store.Replay(func(uint32) bool { return true }, func(_ int64, _ uint32, record []byte) error {
		widths = append(widths, batch.RecordWidth(record))
		return nil
	})
	if got := fmt.Sprint(widths); err != nil || got != "[1 1 2]" {
		t.Fatalf("the records have %s columns (%v)", got, err)
	}
	for _, change := range []string{"DROP CONSTRAINT t_pkey", "ADD PRIMARY KEY (note, id)"} {
		c.run("ALTER TABLE t " + change)
		options.Testing.FS = disk.CrashClone(vfs.CrashCloneCfg{})
		connect(t, openEngine(t, options)).expect("SELECT count(*), min(id::int) FROM t", "999|1001")
	}
}

func TestKeysFindRowsThatAreEqualButStoredOtherwise(t *testing.T) {
	for kind, spelled := range map[string]string{"numeric": "i * 1.00", "float8": "-(-i)::float8 * 1", "char(8)": "i", "numeric(9, 2)": "i", "interval": "i * interval '1 s'"} {
		c := connect(t, openEngine(t, Options{}))
		c.run("CREATE TABLE t (id " + kind + " PRIMARY KEY, n int); CREATE MATERIALIZED VIEW v AS SELECT DISTINCT id::text FROM t")
		c.run("INSERT INTO t SELECT " + spelled + ", 1 FROM generate_series(0, 999) i")
		if tag := c.tag("DELETE FROM t WHERE id = ANY ('{" + keyList(0, 1, 999) + "}')"); tag != "DELETE 999" {
			t.Errorf("%s: got %s", kind, tag)
		}
		c.expect("SELECT count(*) FROM v", "1")
	}
}

func TestADeleteByKeysKeepsForeignKeys(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run("CREATE TABLE parent (id int PRIMARY KEY, n int); CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent)")
	c.run("INSERT INTO parent SELECT i, i FROM generate_series(1, 1000) i; INSERT INTO child TABLE parent")
	keys := " WHERE id = ANY ('{" + keyList(1, 1, 600) + "}')"
	c.expectError("DELETE FROM parent"+keys, sqlerr.ForeignKeyViolation, "child")
	c.run("DELETE FROM child" + keys + "; DELETE FROM parent" + keys)
	c.expect("SELECT count(*) FROM parent", "400")
}
