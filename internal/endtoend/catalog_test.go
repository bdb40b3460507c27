package endtoend

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

func catalogScript(t *testing.T, name string) string { return read(t, "testdata/catalog/"+name) }

// load runs a script that must raise no error or warning.
func (d database) load(t *testing.T, script string) {
	t.Helper()
	equal(t, "psql's errors", d.psql(t, script).stderr.String(), "")
}

// session returns all that psql prints for a script, which it echoes, with the errors in their places.
func (d database) session(t *testing.T, script string) string {
	t.Helper()
	c := command("", testserver.Psql(t), "-X", "-a", string(d))
	c.Stdin = strings.NewReader(script)
	output, err := c.CombinedOutput()
	check(t, err)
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
	ours, theirs := serve(t, t.TempDir()).database, database(testserver.PostgresAsFreshet(t))
	ours.load(t, catalogScript(t, "shop.sql"))
	theirs.load(t, catalogScript(t, "shop.sql"))

	t.Run("psql's commands", func(t *testing.T) {
		script := catalogScript(t, "describe.psql")
		got := ours.session(t, script)
		contains(t, got, `"customers_pkey" PRIMARY KEY, btree (id)`)
		sameLines(t, "describe.psql", got, theirs.session(t, script))
	})
	t.Run("queries", func(t *testing.T) {
		script := catalogScript(t, "queries.psql")
		sameLines(t, "queries.psql", ours.session(t, script), theirs.session(t, script))
	})
	t.Run("columns", func(t *testing.T) { compareSystemColumns(t, ours.connect(t), theirs.connect(t)) })
	t.Run("functions", func(t *testing.T) { compareSystemFunctions(t, ours.connect(t), theirs.connect(t)) })
}

// standIns has the type that Freshet gives in place of each that it lacks.
var standIns = map[string]string{
	"inet": "text", "pg_lsn": "text", "pg_ndistinct": "text", "pg_dependencies": "text", "pg_mcv_list": "text", "anyarray": "_text", "_pg_statistic": "_text",
}

// compareSystemColumns reads every relation whole, and compares the names and types that a client is sent.
func compareSystemColumns(t *testing.T, ours, theirs connection) {
	typeNames := map[string]string{}
	for line := range strings.FieldsSeq(theirs.query("SELECT oid, typname FROM pg_type WHERE oid < 16384")) {
		oid, name, _ := strings.Cut(line, "|")
		typeNames[oid] = name
	}
	describe := func(c connection, relation string) (columns string) {
		description, err := c.Prepare(t.Context(), "", "SELECT * FROM "+relation, nil)
		check(t, err)
		for _, field := range description.Fields {
			name := typeNames[fmt.Sprint(field.DataTypeOID)]
			columns += field.Name + " " + cmp.Or(standIns[name], name) + "\n"
		}
		return columns
	}
	const list = "SELECT oid::regclass FROM pg_class WHERE relnamespace::regnamespace IN ('pg_catalog', 'information_schema')"
	for relation := range strings.FieldsSeq(ours.query(list)) {
		ours.query("SELECT * FROM " + relation)
		sameLines(t, relation, describe(ours, relation), describe(theirs, relation))
	}
	const tables = "SELECT oid, relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 11 ORDER BY 1"
	sameLines(t, "the tables of pg_catalog", ours.query(tables), theirs.query(tables))
}

// compareSystemFunctions requires each function about the catalog to have a signature of PostgreSQL's.
func compareSystemFunctions(t *testing.T, ours, theirs connection) {
	const list = `SELECT oid::regprocedure, prorettype::regtype, proretset FROM pg_proc
		WHERE proname ~ '^(pg_|has_|acl|current_(s|u|datab)|to_reg|session_|set_config|format_type|get(pg|data))|_description$' AND proname !~ '^(pg_node_tree|aclitem)'`
	const withoutDefaults = `SELECT format('%s(%s)', proname, array_to_string((proargtypes::oid[]::regtype[])[:pronargs - pronargdefaults - 1], ',')),
		prorettype::regtype, proretset FROM pg_proc WHERE pronargdefaults > 0`
	known, signatures := "\n"+theirs.query(list)+"\n"+theirs.query(withoutDefaults)+"\n", strings.Split(ours.query(list), "\n")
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
	s := serve(t, directory(t, "parts.csv", "id,name\n1,bolt\n"))
	s.load(t, `CREATE SOURCE parts (id int PRIMARY KEY, name text) FROM FILES 'parts.csv'; CREATE INDEX ON parts (name);
		CREATE MATERIALIZED VIEW counted WITH (retain = '1 hour') AS SELECT count(*) FROM parts; COMMENT ON MATERIALIZED VIEW counted IS 'How many';`)
	size := regexp.MustCompile(`\|[1-9]\d* bytes`)
	for script, want := range map[string]string{
		`\dt+`:        "public|parts|table|freshet|permanent|heap|some bytes|\n",
		`\dm+`:        "public|counted|materialized view|freshet|permanent|heap|some bytes|How many\n",
		`\di`:         "public|parts_name_idx|index|freshet|parts\npublic|parts_pkey|index|freshet|parts\n",
		`\d parts`:    "id|integer||not null|\nname|text|||\n",
		`\dn`:         "freshet|freshet\npublic|pg_database_owner\n",
		`\l`:          "freshet|freshet|UTF8|C|C||libc|\n",
		`\dv *.sinks`: "freshet|sinks|view|freshet\n",
		`SHOW TABLES`: "",
	} {
		p := s.psql(t, script)
		equal(t, script, size.ReplaceAllString(p.stdout.String(), "|some bytes")+p.stderr.String(), want)
	}
	contains(t, s.session(t, `\d+ counted`), "FROM parts;", "Options: retain=1 hour")
	for _, command := range append(strings.Fields("d+ dS+ dfS+ dTS+ doS daS dC+ dOS dL dA dAc dAf db+ l+ dx dconfig dg+ dc dFp dFd dFt det deu dPt+ z"), "d+ pg_class") {
		equal(t, command, s.psql(t, `\`+command).stderr.String(), "")
	}
}

func TestObjectIDsAndViewsOfTheCatalogOutlastARestart(t *testing.T) {
	t.Parallel()
	const ids = `SELECT oid, relname FROM pg_class UNION ALL SELECT oid, typname FROM pg_type UNION ALL SELECT oid, conname FROM pg_constraint
		UNION ALL SELECT oid, proname FROM pg_proc UNION ALL SELECT oid, rolname FROM pg_roles UNION ALL SELECT 0, relname FROM mine ORDER BY 1, 2`
	dir := t.TempDir()
	s := serve(t, dir, "--data", "data")
	s.load(t, catalogScript(t, "shop.sql")+`CREATE VIEW mine AS SELECT relname FROM pg_class WHERE oid = 'orders'::regclass;
		CREATE TABLE ids AS SELECT oid, relname, relkind FROM pg_class WHERE relname = 'orders'; ALTER TABLE orders RENAME TO sales;`)
	before := s.connect(t).query(ids)
	s.signal(syscall.SIGTERM).exits(0)
	c := serve(t, dir, "--data", "data").connect(t)
	sameLines(t, "the ids", c.query(ids), before)
	c.expect("SELECT m.relname, i.oid::regclass, i.relname, relkind FROM mine m, ids i", "sales|sales|orders|r")
}

func TestCatalogsRefuseChangesAndShowNoSecrets(t *testing.T) {
	t.Parallel()
	s := serve(t, directory(t, "r.csv", "r\nint4\n"))
	c, other := s.connect(t), s.connect(t)
	for _, statement := range []string{
		"DROP TABLE pg_class", "DROP VIEW pg_tables", "ALTER TABLE pg_type RENAME TO t", "ALTER TABLE pg_type OWNER TO freshet", "DELETE FROM pg_class",
		"TRUNCATE pg_proc", "COMMENT ON COLUMN pg_class.oid IS 'mine'", "CREATE INDEX ON pg_class (relname)", "REVOKE SELECT ON pg_class FROM PUBLIC",
		"CREATE TABLE information_schema.mine (a int)", "DROP SCHEMA pg_catalog CASCADE", "CREATE TABLE t (r regclass)", "CREATE TABLE t (a oid REFERENCES pg_class)",
		"CREATE MATERIALIZED VIEW v AS SELECT relname FROM pg_class", "CREATE MATERIALIZED VIEW v AS SELECT current_user", "SUBSCRIBE pg_class",
		"CREATE MATERIALIZED VIEW v AS SELECT 1259::regclass::text", "CREATE SOURCE s (r regtype) FROM FILES 'r.csv'",
	} {
		if _, err := c.try(statement); err == nil || strings.Contains(err.Error(), "XX000") {
			t.Errorf("%s: %v", statement, err)
		}
	}
	c.query("CREATE ROLE ann LOGIN")
	other.query("CREATE ROLE bob LOGIN PASSWORD 'hunter2'")
	c.expect(`SELECT a.rolpassword, r.rolpassword, passwd FROM pg_authid a JOIN pg_roles r USING (rolname) JOIN pg_shadow ON usename = rolname
		WHERE rolname = 'bob'`, "|********|********")
	activity := fmt.Sprintf("SELECT state, query FROM pg_stat_activity WHERE pid = %d", other.PID())
	c.expect(activity, "idle|CREATE …")
	other.query("BEGIN; SELECT 'private'")
	c.expect(activity, "idle in transaction|SELECT 'private'")
	c.query("SET ROLE ann")
	c.expect(activity, "|<insufficient privilege>")
}
