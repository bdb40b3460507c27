package mysql

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func mustParse(t *testing.T, sql string) []ast.Statement {
	t.Helper()
	statements, err := Parse(sql)
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return statements
}

func failure(t *testing.T, sql string) *sqlerr.Error {
	t.Helper()
	_, err := Parse(sql)
	if err == nil {
		t.Errorf("%.200s was accepted", sql)
		return &sqlerr.Error{}
	}
	return sqlerr.From(err)
}

func TestEachStatementKeepsATextThatParsesAlone(t *testing.T) {
	want := []string{
		"SELECT ';', `;`, \"\\\";\" # ;\n, 1--1",
		"/*!50001 CREATE ALGORITHM=MERGE */ /*!50001 VIEW v AS SELECT 1 /* ; */ */",
		"CREATE MATERIALIZED VIEW `M v` WITH (retain = \"1 hour\") AS SELECT 7 DIV 2",
		"SET dialect = 'postgres'",
	}
	got := each(mustParse(t, "/*!999999\\- sandbox */ -- ;\n;"+strings.Join(want, " ;; /* ; */ ")+" -- end"), ast.Statement.Text)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, text := range got {
		mustParse(t, text)
	}
}

func TestOwnStatementsTakeMySQLsQueriesNamesAndStrings(t *testing.T) {
	const query = "SELECT `a` FROM t LIMIT 3, 4"
	for sql, queryOf := range map[string]func(ast.Statement) *ast.Query{
		"CREATE MATERIALIZED VIEW IF NOT EXISTS `v` (`as`) AS " + query: func(s ast.Statement) *ast.Query { return s.(*ast.CreateView).Query },
		"SUBSCRIBE TO (" + query + ") WITH (progress) UP TO 5":          func(s ast.Statement) *ast.Query { return s.(*ast.Subscribe).From.Query },
		"CREATE SINK s FROM (" + query + ") INTO FILE \"o\" FORMAT CSV": func(s ast.Statement) *ast.Query { return s.(*ast.CreateSink).From.Query },
		"COPY (" + query + ") TO STDOUT":                                func(s ast.Statement) *ast.Query { return s.(*ast.CopyTo).Rows.(*ast.Read).Query },
		"COPY (SUBSCRIBE (" + query + ")) TO STDOUT":                    func(s ast.Statement) *ast.Query { return s.(*ast.CopyTo).Rows.(*ast.Subscribe).From.Query },
	} {
		if q := queryOf(mustParse(t, sql)[0]); q.Offset.(*ast.Literal).Text != "3" || q.Limit.(*ast.Literal).Text != "4" {
			t.Errorf("%s: got %+v", sql, q)
		}
	}
	source := mustParse(t, "CREATE SOURCE `My \"S` FROM FILES \"it's\\\\a\\t.csv\" FORMAT CSV")[0].(*ast.CreateSource)
	if source.Name.Name != `my "s` || source.Address != "it's\\a\t.csv" {
		t.Errorf("got %+v", source)
	}
}

func TestErrorsPointAtTheirCause(t *testing.T) {
	for sql, near := range map[string]string{
		"SELECT 'é'; SELECT 1 FROM WHERE x":                        "WHERE x",
		"SELECT 1;\n/* c */ SELECT a + nope(1) FROM t":             "nope(1) FROM t",
		"SELECT 1; CREATE MATERIALIZED VIEW v AS SELECT a, FROM t": "FROM t",
		"SELECT 1; CREATE SINK `s` FROM t ONTO FILE 'x'":           "ONTO FILE 'x'",
		"SELECT 1; SELECT 'open":                                   "'open",
		"SELECT 1; SELECT (1":                                      "",
		"SELECT '\xff'":                                            "\xff'",
		"SELECT FROM t WHERE a IN (1" + strings.Repeat(",1", 2000): "FROM t WHERE a IN (1" + strings.Repeat(",1", 2000),
	} {
		if err := failure(t, sql); err.Position != len(sql)-len(near)+1 {
			t.Errorf("%.60s: %v at %d", sql, err, err.Position)
		}
	}
}

func TestWhatIsNotConvertedIsRefusedByName(t *testing.T) {
	for sql, name := range map[string]string{
		"SELECT a INTO @x FROM t":                                        "INTO",
		"SELECT SQL_CALC_FOUND_ROWS a FROM t":                            "SQL_CALC_FOUND_ROWS",
		"SELECT a FROM t PARTITION (p0)":                                 "PARTITION",
		"SELECT @x := 1":                                                 "variable",
		"SELECT a COLLATE utf8mb4_general_ci":                            "COLLATE",
		"SELECT a SOUNDS LIKE b":                                         "SOUNDS LIKE",
		"SELECT MATCH (a) AGAINST ('x')":                                 "MATCH",
		"SELECT LAST_INSERT_ID()":                                        "LAST_INSERT_ID",
		"SELECT LAG(a) IGNORE NULLS OVER ()":                             "IGNORE NULLS",
		"SELECT * FROM JSON_TABLE('[]', '$' COLUMNS (a INT PATH '$')) j": "JSON_TABLE",
		"SELECT 0." + strings.Repeat("1", 100):                           "65 digits",
		"UPDATE t SET a = 1 LIMIT 1":                                     "LIMIT",
		"UPDATE t, u SET t.a = 1, u.a = 1":                               "several tables",
		"UPDATE t LEFT JOIN u ON x SET t.a = 1":                          "outer",
		"UPDATE t SET a = 1, b = (SELECT t.a)":                           "set earlier",
		"DELETE FROM t ORDER BY a":                                       "ORDER BY",
		"DELETE t, u FROM t, u":                                          "several tables",
		"LOAD DATA INFILE 'f' INTO TABLE t":                              "LOAD DATA",
		"CREATE TEMPORARY TABLE t (a INT)":                               "TEMPORARY",
		"CREATE TABLE t (a POINT)":                                       "POINT",
		"CREATE TABLE t (a TEXT, PRIMARY KEY (a(5)))":                    "prefix",
		"CREATE TABLE t (a INT) ENGINE = BLACKHOLE":                      "BLACKHOLE",
		"CREATE TABLE t (a INT) ENCRYPTION = 'Y'":                        "ENCRYPTION",
		"CREATE VIEW v AS SELECT 1 WITH CASCADED CHECK OPTION":           "CHECK OPTION",
		"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @a = 1":    "TRIGGER",
		"CREATE FUNCTION f() RETURNS INT RETURN 1":                       "FUNCTION",
		"ALTER TABLE t MODIFY a BIGINT":                                  "MODIFY",
		"ALTER TABLE t ADD b INT FIRST":                                  "FIRST",
		"SET autocommit = 0":                                             "autocommit",
		"SET NAMES latin1":                                               "latin1",
		"SET sql_mode = 'STRICT_ALL_TABLES,ANSI_QUOTES'":                 "ANSI_QUOTES",
		"SET GLOBAL time_zone = 'UTC'":                                   "GLOBAL",
		"SET @x = 1":                                                     "user variable",
		"SHOW DATABASES":                                                 "SHOW DATABASES",
		"DESCRIBE t":                                                     "DESCRIBE",
	} {
		if err := failure(t, sql); err.Code != sqlerr.FeatureNotSupported || !strings.Contains(err.Message, name) {
			t.Errorf("%s: %s %v", sql, err.Code, err)
		}
	}
}

func TestClausesThatLoseTheirEffectGiveAWarning(t *testing.T) {
	for sql, want := range map[string]string{
		"CREATE TABLE t (a TEXT, b CHAR(2)) COLLATE = utf8mb4_0900_ai_ci":     "utf8mb4_0900_ai_ci",
		"CREATE TABLE t (a TEXT) CHARSET = latin1":                            "character set latin1",
		"ALTER TABLE t ADD a TEXT COLLATE utf8mb4_general_ci":                 "utf8mb4_general_ci",
		"CREATE DATABASE d COLLATE utf8mb4_general_ci":                        "utf8mb4_general_ci",
		"CREATE TABLE t (a ENUM('small', 'large'))":                           "ENUM",
		"CREATE TABLE t (a INT ZEROFILL)":                                     "ZEROFILL",
		"CREATE TABLE t (a DOUBLE(5,2))":                                      "scale",
		"CREATE TABLE t (a TEXT, FULLTEXT (a) /*!50100 WITH PARSER ngram */)": "FULLTEXT",
		"CREATE FULLTEXT INDEX i ON t (a)":                                    "FULLTEXT",
		"ALTER TABLE t ADD FULLTEXT (a)":                                      "FULLTEXT",
		"CREATE TABLE t (a INT, b BLOB) COLLATE = utf8mb4_0900_ai_ci":         "",
		"CREATE TABLE t (a TEXT COLLATE utf8mb4_bin) CHARSET = utf8mb4":       "",
		"CREATE TABLE t (a TEXT) CHARSET = utf8mb4 COLLATE = utf8mb4_bin":     "",
	} {
		got := ast.Caveats(mustParse(t, sql)[0])
		if len(got) != min(len(want), 1) || want != "" && !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v", sql, got)
		}
	}
}

func TestWhatStopsADumpSaysHowToGoOn(t *testing.T) {
	for sql, hint := range map[string]string{
		"/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`b`*/ /*!50003 TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @a = 1 */": "--skip-triggers",
		"/*!50003 DROP PROCEDURE IF EXISTS `p` */": "--skip-routines",
		"/*!50106 DROP EVENT IF EXISTS `e` */":     "--skip-events",
		"SET autocommit = 0":                       "--no-autocommit",
		"CREATE TABLE t (a INT INVISIBLE)":         "Remove",
		"CREATE TABLE t (a GEOMETRY)":              "BLOB",
	} {
		if err := failure(t, sql); err.Code != sqlerr.FeatureNotSupported || !strings.Contains(err.Hint, hint) {
			t.Errorf("%s: %v: %s", sql, err, err.Hint)
		}
	}
}

func TestLongListsAreFineAndDeepNestingIsRefused(t *testing.T) {
	const n = 20_000
	mustParse(t, "SELECT 1 IN (0"+strings.Repeat(", 1", n)+")"+strings.Repeat(" OR a", n))
	for _, sql := range []string{
		"SELECT 1" + strings.Repeat(" + 1", n), "SELECT 1" + strings.Repeat(" | 1", n), "SELECT " + strings.Repeat("NOT ", n) + "1",
		"SELECT 1" + strings.Repeat(" UNION SELECT 1", 2000), "SELECT 1 FROM t" + strings.Repeat(", t", 2000),
		"SELECT 1" + strings.Repeat("+1", maxTokens),
	} {
		if err := failure(t, sql); err.Code != sqlerr.StatementTooComplex {
			t.Errorf("%.40s: %v", sql, err)
		}
	}
}

func TestTheManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../../docs/mysql.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range functions {
		// The grammar's names for literals have a quote.
		listed := strings.Contains(string(manual), "`"+strings.ToUpper(strings.TrimSuffix(name, "_func"))+"`")
		if !listed && synonyms[name] == "" && !strings.Contains(name, "'") {
			t.Errorf("%s is missing", name)
		}
	}
}

func FuzzParseGivesStatementsOrAPlacedError(f *testing.F) {
	for _, seed := range []string{"SELECT a, IF(b, 1, 2) FROM t", "SUBSCRIBE (", "COPY (SUBSCRIBE", "CREATE MATERIALIZED VIEW v AS", "INSERT t VALUES ()",
		"SHOW", "SET", "/*!", "/*! ; */", "EXPLAIN CREATE", "UPDATE t SET a = DEFAULT, b = a", "DELETE t FROM t LEFT JOIN u ON x", "VALUES ROW()"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		statements, err := Parse(sql)
		if err != nil && sqlerr.From(err).Position < 1 || slices.Contains(statements, nil) {
			t.Errorf("got %v, %#v", statements, err)
		}
	})
}
