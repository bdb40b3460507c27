package postgres

import (
	"errors"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// FuzzStreamingStatements requires of any text that it parses or is refused with a
// proper error, and that the text kept of a statement parses again, as recovery needs.
func FuzzStreamingStatements(f *testing.F) {
	for _, sql := range []string{
		`CREATE SOURCE IF NOT EXISTS a."b" (x int NOT NULL DEFAULT 1, PRIMARY KEY (x)) FROM FILES 's3://u:p@h/*.csv' FORMAT CSV ENVELOPE UPSERT INCLUDE path AS p, line WITH (header, n = -1.5, password = SECRET s.k, token = 'x')`,
		`CREATE SINK k FROM (SELECT 1 AS x) INTO FILE $$o.csv$$ FORMAT JSON ENVELOPE UPSERT (KEY (x, y)) WITH (snapshot = false, secret_key = 12)`,
		`SUBSCRIBE TO v ENVELOPE UPSERT (KEY (x)) WITH (progress) AFTER $1 + 1 UP TO (2)`,
		`COPY (SUBSCRIBE (SELECT * FROM t)) TO STDOUT (FORMAT csv)`,
		`DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t; FETCH ALL FROM c WITH (timeout = '1s'); MOVE 2 c`,
		`SYNC; SYNC SOURCE s; ALTER SOURCE s PAUSE; ALTER SINK k RESUME; ALTER SINK k SET (a = 1, b = SECRET c); ALTER SINK k RESYNC; ALTER SINK k OWNER TO CURRENT_USER`,
		`DROP SOURCE IF EXISTS a, b CASCADE; DROP SECRET k RESTRICT`,
		`SHOW MATERIALIZED VIEWS; SHOW CREATE MATERIALIZED VIEW v; EXPLAIN MATERIALIZED VIEW v`,
		`CREATE VIEW IF NOT EXISTS v (a) AS SELECT /* c */ 1 -- d`,
		`CREATE SECRET IF NOT EXISTS k AS E'a\'b'; ALTER SECRET k FROM ENV 'A'; ALTER SECRET k FROM FILE U&'\0061'`,
		`GRANT USAGE ON SECRET k TO a WITH GRANT OPTION; REVOKE ALL ON SOURCE s, t FROM PUBLIC CASCADE`,
		`SYNC; CREATE USER a PASSWORD 'x' VALID UNTIL 'infinity' IN ROLE b; ALTER ROLE a SET x.y = 1; GRANT a TO b WITH ADMIN OPTION`,
		`SYNC; ALTER DEFAULT PRIVILEGES FOR ROLE a IN SCHEMA s GRANT SELECT ON TABLES TO b; ALTER FUNCTION f(int) OWNER TO a`,
		`CREATE SOURCE s (`, `SUBSCRIBE t AFTER`, "SUBSCRIBE \"\xff", `GRANT ON SOURCE`,
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		statements, err := Parse(sql)
		if err != nil {
			if refusal, ok := errors.AsType[*sqlerr.Error](err); !ok || refusal.Code == sqlerr.InternalError || refusal.Position < 0 || refusal.Position > len(sql)+1 {
				t.Fatalf("%#v", err)
			}
			return
		}
		for _, statement := range statements {
			if again, err := Parse(statement.Text()); err != nil || len(again) != 1 || strings.TrimSpace(statement.Text()) == "" {
				t.Fatalf("the text %q gives %d statements, %v", statement.Text(), len(again), err)
			}
		}
	})
}
