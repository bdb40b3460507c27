package postgres

import (
	"reflect"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// padding sends a text down the path that scans it first.
var padding = strings.Repeat(" ", maxDepth)

func parseOne(t *testing.T, sql string) ast.Statement {
	t.Helper()
	statements, err := Parse(sql)
	if err != nil || len(statements) != 1 {
		t.Fatalf("%.100s: %d statements, %v", sql, len(statements), err)
	}
	return statements[0]
}

func named(name string, position int) ast.Name { return ast.Name{Name: name, Position: position} }

func id(name string, position int) ast.Identifier {
	return ast.Identifier{At: ast.At(position), Name: name}
}

var statementCases = map[string]ast.Statement{
	"BEGIN ISOLATION LEVEL READ COMMITTED": &ast.Transaction{Action: ast.Begin},
	"START TRANSACTION READ ONLY":          &ast.Transaction{Action: ast.Begin, ReadOnly: true, Start: true},
	"END":                                  &ast.Transaction{Action: ast.Commit},
	"ABORT":                                &ast.Transaction{Action: ast.Rollback},
	"SET TIME ZONE 'Europe/Oslo'":          &ast.Set{Name: "timezone", Value: "Europe/Oslo"},
	"SET DateStyle TO iso, -1.5":           &ast.Set{Name: "datestyle", Value: "iso, -1.5"},
	"SET x TO DEFAULT":                     &ast.Set{Name: "x", Default: true},
	"RESET ALL":                            &ast.Set{Default: true, Reset: true},
	"SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE": &ast.Transaction{Action: ast.SetDefaultModes},
	"SHOW ALL":                          &ast.Show{Name: "all"},
	"show Sources":                      &ast.ShowObjects{Kind: "source"},
	"SHOW MATERIALIZED VIEWS":           &ast.ShowObjects{Kind: "materialized view"},
	"SHOW CREATE MATERIALIZED VIEW v":   &ast.ShowCreate{Kind: "materialized view", Name: named("v", 31)},
	"DEALLOCATE ALL":                    &ast.Deallocate{},
	"REFRESH MATERIALIZED VIEW v":       &ast.Refresh{Name: named("v", 27)},
	"CHECKPOINT":                        &ast.Checkpoint{},
	"SYNC":                              &ast.Sync{},
	`SYNC SOURCE public."A""b"`:         &ast.Sync{Name: &ast.Name{Schema: "public", Name: `A"b`, Position: 13}},
	"ALTER SINK /* c */ K RESUME":       &ast.AlterConnector{Kind: "sink", Name: named("k", 20), Action: ast.Resume},
	"ALTER SOURCE s PAUSE":              &ast.AlterConnector{Kind: "source", Name: named("s", 14), Action: ast.Pause},
	"DROP SINK IF EXISTS a, b CASCADE":  &ast.Drop{Kind: "sink", Names: []ast.Name{named("a", 21), named("b", 24)}, IfExists: true, Cascade: true},
	"DROP MATERIALIZED VIEW v RESTRICT": &ast.Drop{Kind: "materialized view", Names: []ast.Name{{Name: "v"}}},
	"EXPLAIN MATERIALIZED VIEW v":       &ast.ExplainView{Name: named("v", 27)},
	"SUBSCRIBE TO v WITH (progress) AFTER 5 UP TO $1": &ast.Subscribe{
		From:    ast.Collection{Name: named("v", 14)},
		Options: []ast.Option{{Identifier: id("progress", 22), Bare: true}},
		After:   &ast.Literal{At: 38, Kind: ast.NumberLiteral, Text: "5"}, UpTo: &ast.Parameter{At: 46, Number: 1},
	},
	`CREATE SOURCE s (a int) FROM Files E'a\tb' FORMAT CSV INCLUDE offset AS o WITH (null = 'it''s', n = -2)`: &ast.CreateSource{
		Create: ast.Create{Name: named("s", 15)},
		Shape:  ast.Shape{Columns: []ast.ColumnDefinition{{Identifier: id("a", 18), Type: ast.TypeName{At: 20, Name: "int4"}}}},
		Connection: ast.Connection{Kind: "files", Address: "a\tb", Format: "csv",
			Options: []ast.Option{{Identifier: id("null", 81), Value: "it's"}, {Identifier: id("n", 97), Value: "-2"}}},
		Include: []ast.Include{{Metadata: "offset", Column: id("o", 73)}},
	},
	"CREATE SINK IF NOT EXISTS k FROM v INTO FILE $$f$$ ENVELOPE UPSERT (KEY (a))": &ast.CreateSink{
		Create: ast.Create{Name: named("k", 27), IfNotExists: true}, From: ast.Collection{Name: named("v", 34)},
		Connection: ast.Connection{Kind: "file", Address: "f", Envelope: ast.Envelope{Identifier: id("upsert", 61), Key: []ast.Identifier{id("a", 74)}}},
	},
	"VALUES (0x1_0000_0000, interval '90' day)": &ast.Read{Query: &ast.Query{Body: &ast.Values{Rows: [][]ast.Expr{{
		&ast.Literal{At: 9, Kind: ast.NumberLiteral, Text: "4294967296"},
		&ast.Cast{At: 24, Arg: &ast.Literal{At: 33, Kind: ast.StringLiteral, Text: "90"}, Type: ast.TypeName{At: 24, Name: "interval", Modifiers: []int32{}, Fields: 1 << 3}},
	}}}}},
}

func TestStatements(t *testing.T) {
	for sql, want := range statementCases {
		reflect.ValueOf(want).Elem().FieldByName("SQL").SetString(sql)
		for _, text := range []string{sql, sql + " ;" + padding} {
			if got := parseOne(t, text); !reflect.DeepEqual(got, want) {
				t.Errorf("%s\n got: %+v\nwant: %+v", sql, got, want)
			}
		}
	}
}

// refusals has, for each statement, the construct that its error must name.
var refusals = map[string]string{
	"SELECT 1 FROM t ORDER BY a USING ~<~":            "USING",
	"SELECT (SELECT 1 INTO t)":                        "SELECT INTO",
	"SELECT 1 FROM t TABLESAMPLE system (1)":          "TABLESAMPLE",
	"SELECT current_time":                             "CURRENT_TIME",
	"SELECT 1 FROM d.s.t":                             "database",
	"WITH d AS (DELETE FROM t) SELECT 1":              "in WITH",
	"CREATE FUNCTION f() RETURNS int LANGUAGE c":      "LANGUAGE c",
	"INSERT INTO t (a[1]) VALUES (1)":                 "subscript",
	"COPY t FROM '/data.csv'":                         "file on the server",
	"COPY t FROM STDIN WHERE a":                       "WHERE",
	"CREATE TEMP TABLE t (a int)":                     "TEMPORARY",
	"CREATE TABLE t (a int UNIQUE DEFERRABLE)":        "DEFERRABLE",
	"CREATE TABLE t (a int, EXCLUDE (a WITH =))":      "EXCLUDE",
	"ALTER TABLE t OWNER TO u, DROP c":                "OWNER TO",
	"CREATE TABLE t (a int PRIMARY KEY DEFERRABLE)":   "DEFERRABLE",
	"CREATE TABLE t (a int) PARTITION BY HASH (a)":    "partitioning",
	"CREATE TABLE t (LIKE u)":                         "LIKE",
	"CREATE UNIQUE INDEX ON t (a) NULLS NOT DISTINCT": "NULLS NOT DISTINCT",
	"CREATE INDEX ON t USING gin (a)":                 "gin",
	"CREATE INDEX ON t (a) WHERE a > 0":               "partial",
	"ALTER SOURCE s RENAME TO t":                      "RENAME",
	"DROP RULE s ON t":                                "DROP RULE",
	"EXPLAIN (FORMAT json) SELECT 1":                  "FORMAT JSON",
	"DECLARE c SCROLL CURSOR FOR SUBSCRIBE v":         "SCROLL",
}

func TestUnsupportedConstructsAreRefusedByName(t *testing.T) {
	for sql, construct := range refusals {
		for _, text := range []string{sql, sql + padding} {
			_, err := Parse(text)
			if err == nil || sqlerr.From(err).Code != sqlerr.FeatureNotSupported || !strings.Contains(err.Error(), construct) {
				t.Errorf("%s: got %v, want a refusal of %s", sql, err, construct)
			}
		}
	}
}

func TestErrorsPointAtBytesOfTheWholeText(t *testing.T) {
	// The caret marks the position, and is not part of the text.
	for marked, code := range map[string]sqlerr.Code{
		"SELECT 'é€'; SELECT 1 + ^)":                                   sqlerr.SyntaxError,
		"SELECT 'é€' +^":                                               sqlerr.SyntaxError,
		"SELECT 'é', ^'open":                                           sqlerr.SyntaxError,
		"SELECT 'é'; SUBSCRIBE (SELECT 'é' FROM ^WHERE)":               sqlerr.SyntaxError,
		"SYNC; COPY (SUBSCRIBE (SELECT 'é', ^current_time)) TO STDOUT": sqlerr.FeatureNotSupported,
		"COPY (SUBSCRIBE v) TO STDOUT WITH ^5":                         sqlerr.SyntaxError,
		"CREATE SOURCE é (é int,^) FROM FILES 'x'":                     sqlerr.SyntaxError,
		"CREATE SOURCE s FROM FILES 'é' WITH (a = 1) ^FORMAT CSV":      sqlerr.SyntaxError,
		"CREATE SINK k FROM v^":                                        sqlerr.SyntaxError,
		"SUBSCRIBE v AFTER 1 ^2":                                       sqlerr.SyntaxError,
		"DROP SOURCE ^select":                                          sqlerr.SyntaxError,
		"SELECT 1; /* é */ ^CLUSTER":                                   sqlerr.FeatureNotSupported,
		"SELECT 'é^\xff'":                                              sqlerr.CharacterNotInRepertoire,
		"SELECT 1^\x00, 2":                                             sqlerr.CharacterNotInRepertoire,
	} {
		_, err := Parse(strings.Replace(marked, "^", "", 1))
		if err == nil {
			t.Errorf("%q was accepted", marked)
		} else if e := sqlerr.From(err); e.Code != code || e.Position != strings.Index(marked, "^")+1 {
			t.Errorf("%q: %s at %d: %v", marked, e.Code, e.Position, e)
		}
	}
}

func TestScriptsAreCutAtSemicolons(t *testing.T) {
	const script = "-- a; b\nSELECT ';é' ;; /* /* ; */ */ SELECT $$;$$\n;\nTABLE \"a;\"\n"
	want := []string{"SELECT ';é'", "SELECT $$;$$", `TABLE "a;"`}
	for _, text := range []string{script, script + padding} {
		statements, err := Parse(text)
		if err != nil || len(statements) != len(want) {
			t.Fatalf("Parse gave %v, %v", statements, err)
		}
		for i, statement := range statements {
			if statement.Text() != want[i] {
				t.Errorf("statement %d is %q", i, statement.Text())
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for sql := range statementCases {
		f.Add(sql)
	}
	for sql := range refusals {
		f.Add(sql)
	}
	f.Add("COPY (SUBSCRIBE (SELECT 1) UP TO (2)) TO STDOUT CSV; CREATE VIEW IF NOT EXISTS v AS SELECT U&'a' UESCAPE '!'")
	f.Fuzz(func(t *testing.T, sql string) {
		statements, err := Parse(sql)
		if err != nil {
			if e := sqlerr.From(err); e.Code == sqlerr.InternalError || e.Position < 0 || e.Position > len(sql)+1 {
				t.Fatalf("%s at %d: %v", e.Code, e.Position, e)
			}
			return
		}
		// The catalog stores a statement's text, to parse it again after a restart.
		for _, statement := range statements {
			if again := parseOne(t, statement.Text()); reflect.TypeOf(again) != reflect.TypeOf(statement) {
				t.Fatalf("%q is a %T in its script, and a %T alone", statement.Text(), statement, again)
			}
		}
	})
}

func BenchmarkParseUpdate(b *testing.B) {
	for b.Loop() {
		if _, err := Parse("UPDATE orders SET units = units + 1 WHERE id = 12345"); err != nil {
			b.Fatal(err)
		}
	}
}
