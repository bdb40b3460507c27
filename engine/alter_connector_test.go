package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestSettingAFormatOptionReadsTheFilesAgain(t *testing.T) {
	c, options, _ := inDirectory(t, "day\n03/04/2025\n")
	c.expect("CREATE SOURCE s (day date) FROM FILES 'in'; TABLE s", "")
	c.expectError("ALTER SOURCE s SET (date_fromat = 'DD/MM/YYYY')", sqlerr.InvalidParameterValue, `unknown option "date_fromat" for a FILES source in FORMAT CSV`)
	c.expectError("ALTER SOURCE s SET (keep = 'none')", sqlerr.ObjectNotInPrerequisiteState, "option keep cannot be changed")
	c.expect("ALTER SOURCE s SET (date_format = 'DD/MM/YYYY'); SELECT day, rows_rejected FROM s, freshet.sources", "2025-04-03|0")
	c.run("ALTER SOURCE s PAUSE; ALTER SOURCE s SET (date_format = 'MM/DD/YYYY', poll_interval = '1s')")
	c = c.restart(options)
	c.expect("ALTER SOURCE s RESUME; SYNC; TABLE s", "2025-03-04")
	if shown := c.run("SHOW CREATE SOURCE s"); !strings.HasSuffix(shown, "WITH (date_format = 'MM/DD/YYYY', poll_interval = '1s')") {
		t.Fatal(shown)
	}
}

func TestResyncReadsAStaticSourceAgain(t *testing.T) {
	c, _, file := inDirectory(t, "n\n1\n2\n")
	c.run("CREATE SOURCE s FROM FILES 'in' WITH (mode = 'static'); SYNC")
	writeFile(t, file, "n\n1\n3\n")
	c.expect("ALTER SOURCE s RESYNC; SELECT sum(n), max(rows_read) FROM s, freshet.sources", "4|3")
}

func TestAnOptionMovesFromOneSecretToAnother(t *testing.T) {
	c, options, _ := inDirectory(t, "n\nx\ny\n")
	c.run(`CREATE SECRET a AS 'x'; CREATE SECRET b AS 'y'; CREATE SOURCE s FROM FILES 'in' WITH ("null" = SECRET a)`)
	c.expect(`ALTER SOURCE s SET ("null" = SECRET b); DROP SECRET a; SELECT max(n) FROM s`, "x")
	c = c.restart(options)
	c.expectError("DROP SECRET b", sqlerr.DependentObjectsStillExist, "cannot drop secret b because other objects depend on it")
	c.expect("ALTER SOURCE s RESYNC; SELECT max(n) FROM s", "x")
	c.run("CREATE ROLE guest; GRANT pg_create_connector TO guest; ALTER SOURCE s OWNER TO guest; SET ROLE guest")
	c.expectError("ALTER SOURCE s SET (poll_interval = '1s')", sqlerr.InsufficientPrivilege, "permission denied for secret b")
}

func TestResyncRestoresWhatASinkKeepsEqual(t *testing.T) {
	c, options, _ := inDirectory(t, "")
	out := filepath.Join(options.BaseDir, "out.csv")
	c.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE SINK k FROM t INTO FILE 'out.csv' ENVELOPE SNAPSHOT; CREATE SINK log FROM t INTO FILE 'log.csv' ENVELOPE INSERTS; SYNC")
	if err := os.Remove(out); err != nil {
		t.Fatal(err)
	}
	c.run("ALTER SINK k RESYNC")
	expectDiffs(t, out, "n 1")
	if _, err := c.try(t.Context(), "ALTER SINK log RESYNC"); err == nil || !strings.Contains(err.Error(), "nothing to compare") {
		t.Fatal(err)
	}
	c.run("ALTER SINK k SET (commit_interval = '1 hour')")
	c.restart(options).expect("SHOW CREATE SINK k", "k|CREATE SINK k FROM t INTO FILE 'out.csv' ENVELOPE SNAPSHOT WITH (commit_interval = '1 hour')")
}
