package endtoend

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func catalogScript(t *testing.T, name string) string { return Read(t, "testdata/catalog/"+name) }

// load runs a script that must raise no error or warning.
func load(t *testing.T, d Database, script string) {
	t.Helper()
	Equal(t, "psql's errors", d.Psql(t, script).Stderr.String(), "")
}

// session returns all that psql prints for a script, which it echoes, with the errors in their places.
func session(t *testing.T, d Database, script string) string {
	t.Helper()
	c := Command("", testserver.Psql(t), "-X", "-a", string(d))
	c.Stdin = strings.NewReader(script)
	output, err := c.CombinedOutput()
	Check(t, err)
	return string(output)
}

// sameLines reports the first line in which Freshet's text differs from PostgreSQL's.
func sameLines(t *testing.T, what, got, want string) {
	t.Helper()
	const context = 8
	ours, theirs := strings.Split(got+"\n<end>", "\n"), strings.Split(want+"\n<end>", "\n")
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			t.Fatalf("%s, after:\n%s\nFreshet:    %s\nPostgreSQL: %s", what, strings.Join(ours[max(i-context, 0):i], "\n"), ours[i], theirs[i])
		}
	}
}

func TestCatalogsAgreeWithPostgres(t *testing.T) {
	t.Parallel()
	ours, theirs := Serve(t, t.TempDir()).Database, Database(testserver.PostgresAsFreshet(t))
	load(t, ours, catalogScript(t, "shop.sql"))
	load(t, theirs, catalogScript(t, "shop.sql"))

	t.Run("psql's commands", func(t *testing.T) {
		script := catalogScript(t, "describe.psql")
		got := session(t, ours, script)
		Contains(t, got, `"customers_pkey" PRIMARY KEY, btree (id)`)
		sameLines(t, "describe.psql", got, session(t, theirs, script))
	})
	t.Run("queries", func(t *testing.T) {
		script := catalogScript(t, "queries.psql")
		sameLines(t, "queries.psql", session(t, ours, script), session(t, theirs, script))
	})
	t.Run("columns", func(t *testing.T) { compareSystemColumns(t, ours.Connect(t), theirs.Connect(t)) })
	t.Run("functions", func(t *testing.T) { compareSystemFunctions(t, ours.Connect(t), theirs.Connect(t)) })
}

// standIns has the type that Freshet gives in place of each that it lacks.
var standIns = map[string]string{
	"inet": "text", "pg_lsn": "text", "pg_ndistinct": "text", "pg_dependencies": "text", "pg_mcv_list": "text", "anyarray": "_text", "_pg_statistic": "_text",
}

// compareSystemColumns reads every relation whole, and compares the names and types that a client is sent.
func compareSystemColumns(t *testing.T, ours, theirs Connection) {
	typeNames := map[string]string{}
	for line := range strings.FieldsSeq(theirs.Query("SELECT oid, typname FROM pg_type WHERE oid < 16384")) {
		oid, name, _ := strings.Cut(line, "|")
		typeNames[oid] = name
	}
	describe := func(c Connection, relation string) (columns string) {
		description, err := c.Prepare(t.Context(), "", "SELECT * FROM "+relation, nil)
		Check(t, err)
		for _, field := range description.Fields {
			name := typeNames[fmt.Sprint(field.DataTypeOID)]
			columns += field.Name + " " + cmp.Or(standIns[name], name) + "\n"
		}
		return columns
	}
	const list = "SELECT oid::regclass FROM pg_class WHERE relnamespace::regnamespace IN ('pg_catalog', 'information_schema')"
	for relation := range strings.FieldsSeq(ours.Query(list)) {
		ours.Query("SELECT * FROM " + relation)
		sameLines(t, relation, describe(ours, relation), describe(theirs, relation))
	}
	const tables = "SELECT oid, relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 11 ORDER BY 1"
	sameLines(t, "the tables of pg_catalog", ours.Query(tables), theirs.Query(tables))
}

// compareSystemFunctions requires each function about the catalog to have a signature of PostgreSQL's.
func compareSystemFunctions(t *testing.T, ours, theirs Connection) {
	const list = `SELECT oid::regprocedure, prorettype::regtype, proretset FROM pg_proc
		WHERE proname ~ '^(pg_|has_|acl|current_(s|u|datab)|to_reg|session_|set_config|format_type|get(pg|data))|_description$' AND proname !~ '^(pg_node_tree|aclitem)'`
	const withoutDefaults = `SELECT format('%s(%s)', proname, array_to_string((proargtypes::oid[]::regtype[])[:pronargs - pronargdefaults - 1], ',')),
		prorettype::regtype, proretset FROM pg_proc WHERE pronargdefaults > 0`
	known, signatures := "\n"+theirs.Query(list)+"\n"+theirs.Query(withoutDefaults)+"\n", strings.Split(ours.Query(list), "\n")
	if len(signatures) < 100 {
		t.Errorf("only %d functions are listed", len(signatures))
	}
	for _, signature := range signatures {
		if !strings.Contains(known, "\n"+signature+"\n") {
			t.Errorf("PostgreSQL has no %s", signature)
		}
	}
}

func TestPsqlListsWhatOnlyFreshetHas(t *testing.T) {
	t.Parallel()
	s := Serve(t, Directory(t, "parts.csv", "id,name\n1,bolt\n"))
	load(t, s.Database, `CREATE SOURCE parts (id int PRIMARY KEY, name text) FROM FILES 'parts.csv'; CREATE INDEX ON parts (name);
		CREATE MATERIALIZED VIEW counted WITH (retain = '1 hour') AS SELECT count(*) FROM parts; COMMENT ON MATERIALIZED VIEW counted IS 'How many';`)
	size := regexp.MustCompile(`\|[1-9]\d* bytes`)
	for script, want := range map[string]string{
		`\dt+`:        "public|parts|table|freshet|permanent|heap|some bytes|\n",
		`\dm+`:        "public|counted|materialized view|freshet|permanent|heap|some bytes|How many\n",
		`\di`:         "public|parts_name_idx|index|freshet|parts\npublic|parts_pkey|index|freshet|parts\n",
		`\d parts`:    "id|integer||not null|\nname|text|||\n",
		`\dT`:         "public|vector|\n",
		`\dn`:         "freshet|freshet\npublic|pg_database_owner\n",
		`\l`:          "freshet|freshet|UTF8|C|C||libc|\n",
		`\dv *.sinks`: "freshet|sinks|view|freshet\n",
		`SHOW TABLES`: "",
	} {
		p := s.Psql(t, script)
		Equal(t, script, size.ReplaceAllString(p.Stdout.String(), "|some bytes")+p.Stderr.String(), want)
	}
	Contains(t, session(t, s.Database, `\d+ counted`), "FROM parts;", "Options: retain=1 hour")
	for _, command := range append(strings.Fields("d+ dS+ dfS+ dTS+ doS daS dC+ dOS dL dA dAc dAf db+ l+ dx dconfig dg+ dc dFp dFd dFt det deu dPt+ z"), "d+ pg_class") {
		Equal(t, command, s.Psql(t, `\`+command).Stderr.String(), "")
	}
}

func TestObjectIDsAndViewsOfTheCatalogOutlastARestart(t *testing.T) {
	t.Parallel()
	const ids = `SELECT oid, relname FROM pg_class UNION ALL SELECT oid, typname FROM pg_type UNION ALL SELECT oid, conname FROM pg_constraint
		UNION ALL SELECT oid, proname FROM pg_proc UNION ALL SELECT oid, rolname FROM pg_roles UNION ALL SELECT 0, relname FROM mine ORDER BY 1, 2`
	dir := t.TempDir()
	s := Serve(t, dir, "--data", "data")
	load(t, s.Database, catalogScript(t, "shop.sql")+`CREATE VIEW mine AS SELECT relname FROM pg_class WHERE oid = 'orders'::regclass;
		CREATE TABLE ids AS SELECT oid, relname, relkind FROM pg_class WHERE relname = 'orders'; ALTER TABLE orders RENAME TO sales;`)
	before := s.Connect(t).Query(ids)
	s.Signal(syscall.SIGTERM).Exits(0)
	c := Serve(t, dir, "--data", "data").Connect(t)
	sameLines(t, "the ids", c.Query(ids), before)
	c.Expect("SELECT m.relname, i.oid::regclass, i.relname, relkind FROM mine m, ids i", "sales|sales|orders|r")
}

func TestCatalogsRefuseChangesAndShowNoSecrets(t *testing.T) {
	t.Parallel()
	s := Serve(t, Directory(t, "r.csv", "r\nint4\n"))
	c, other := s.Connect(t), s.Connect(t)
	for _, statement := range []string{
		"DROP TABLE pg_class", "DROP VIEW pg_tables", "ALTER TABLE pg_type RENAME TO t", "ALTER TABLE pg_type OWNER TO freshet", "DELETE FROM pg_class",
		"TRUNCATE pg_proc", "COMMENT ON COLUMN pg_class.oid IS 'mine'", "CREATE INDEX ON pg_class (relname)", "REVOKE SELECT ON pg_class FROM PUBLIC",
		"CREATE TABLE information_schema.mine (a int)", "DROP SCHEMA pg_catalog CASCADE", "CREATE TABLE t (r regclass)", "CREATE TABLE t (a oid REFERENCES pg_class)",
		"CREATE MATERIALIZED VIEW v AS SELECT relname FROM pg_class", "CREATE MATERIALIZED VIEW v AS SELECT current_user", "SUBSCRIBE pg_class",
		"CREATE MATERIALIZED VIEW v AS SELECT 1259::regclass::text", "CREATE SOURCE s (r regtype) FROM FILES 'r.csv'",
	} {
		if _, err := c.Try(statement); err == nil || strings.Contains(err.Error(), "XX000") {
			t.Errorf("%s: %v", statement, err)
		}
	}
	c.Query("CREATE ROLE ann LOGIN")
	other.Query("CREATE ROLE bob LOGIN PASSWORD 'hunter2'")
	c.Expect(`SELECT a.rolpassword, r.rolpassword, passwd FROM pg_authid a JOIN pg_roles r USING (rolname) JOIN pg_shadow ON usename = rolname
		WHERE rolname = 'bob'`, "|********|********")
	activity := fmt.Sprintf("SELECT state, query FROM pg_stat_activity WHERE pid = %d", other.PID())
	c.Expect(activity, "idle|CREATE …")
	other.Query("BEGIN; SELECT 'private'")
	c.Expect(activity, "idle in transaction|SELECT 'private'")
	c.Query("SET ROLE ann")
	c.Expect(activity, "|<insufficient privilege>")
}
