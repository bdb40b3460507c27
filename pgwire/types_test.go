package pgwire

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// samples has values of every type that a column can have.
var samples = map[string][]string{
	"boolean":       {"t", "f"},
	"smallint":      {"0", "-32768", "32767"},
	"integer":       {"-2147483648", "2147483647"},
	"bigint":        {"-9223372036854775808", "9223372036854775807"},
	"real":          {"1.1", "-0", "NaN", "Infinity", "1e-45", "3.4e38"},
	"float8":        {"0.1", "-0", "NaN", "-Infinity", "5e-324", "1e15", "123456789012345678"},
	"numeric":       {"0", "0.000", "-1.50", "10000", "0.00001", "99999999999999999999999999999999999999999.000000001", "NaN", "Infinity", "-Infinity", "1e100"},
	"numeric(6,2)":  {"1", "-9999.994"},
	"text":          {"", "NULL", "a \"b\", {c}\\\n\t😀"},
	"varchar(3)":    {"ééé", "a     "},
	"char(3)":       {"", "é"},
	"bytea":         {`\x`, `\x00ff5c`},
	"date":          {"2000-01-01", "1969-12-31", "4713-01-01 BC", "5874897-12-31", "infinity", "-infinity"},
	"time":          {"00:00", "24:00", "12:34:56.000001"},
	"time(1)":       {"12:34:56.75"},
	"timestamp":     {"1999-12-31 23:59:59.999999", "0001-01-01 BC", "294276-12-31", "infinity"},
	"timestamp(0)":  {"1999-12-31 23:59:59.5"},
	"timestamptz":   {"2024-07-01 12:00+05:30", "1850-01-01 00:00Z", "-infinity"},
	"interval":      {"0", "-1 year 2 mons -3 days 04:05:06.7", "2562047788 hours"},
	"interval hour": {"1 day 2:30"},
	"uuid":          {"00112233-4455-6677-8899-aabbccddeeff"},
	"json":          {`{"b": 1,  "a": [null]}`, `"é"`},
	"jsonb":         {`{"b": 1.0,  "a": [null], "b": 1e2}`, "null"},
	"jsonpath":      {`strict $.a[*] ? (@ > 1)`},
	"bit(9)":        {"101010101"},
	"varbit":        {"", "1", "11110000"},
}

func TestEveryTypeHasTheBytesThatPostgreSQLGivesIt(t *testing.T) {
	url, _ := serve(t)
	conns := []*pgconn.PgConn{connect(t, url).PgConn(), connect(t, postgres(t)).PgConn()}
	// both returns PostgreSQL's value, once Freshet's answer is the same.
	both := func(sql string, parameter []byte, in, out int16) []byte {
		var answers [2]string
		var result *pgconn.Result
		for i, conn := range conns {
			result = conn.ExecParams(t.Context(), sql, [][]byte{parameter}, nil, []int16{in}, []int16{out}).Read()
			for _, field := range result.FieldDescriptions {
				answers[i] += fmt.Sprint(field.DataTypeOID, field.DataTypeSize, field.TypeModifier)
			}
			answers[i] += fmt.Sprintf(" %q %v", result.Rows, result.Err)
		}
		if must(t, result.Err); answers[0] != answers[1] {
			t.Errorf("%s with %q:\n got %s\nwant %s", sql, parameter, answers[0], answers[1])
		}
		return result.Rows[0][0]
	}
	const text, binary = pgproto3.TextFormat, pgproto3.BinaryFormat
	for name, values := range samples {
		quoted := make([]string, len(values))
		for i, value := range values {
			quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
		}
		list := strings.Join(quoted, ",")
		arrays := []string{"{}", "{" + list + ",NULL}", "{{" + list + "},{" + list + "}}", "[-1:-1]={" + quoted[0] + "}"}
		for name, values := range map[string][]string{name: values, name + "[]": arrays} {
			for _, conn := range conns {
				must(t, conn.Exec(t.Context(), "SET TIME ZONE 'Europe/Amsterdam'; DROP TABLE IF EXISTS t; CREATE TABLE t (n serial, v "+name+")").Close())
			}
			const insert = "INSERT INTO t (v) VALUES ($1) RETURNING v"
			for _, value := range values {
				both(insert, both(insert, []byte(value), text, binary), binary, text)
				both("SELECT ($1::"+name+", NULL::int)", []byte(value), text, binary)
			}
			both(insert, nil, binary, binary)
			for _, format := range []string{"text", "csv", "binary"} {
				var copies [2]bytes.Buffer
				for i, conn := range conns {
					_, err := conn.CopyTo(t.Context(), &copies[i], "COPY (TABLE t ORDER BY n) TO STDOUT (FORMAT "+format+")")
					must(t, err)
				}
				if want := copies[1].String(); copies[0].String() != want {
					t.Errorf("COPY of %s as %s:\n got %q\nwant %q", name, format, &copies[0], want)
				}
				// The next format shows whether PostgreSQL's data was read right.
				_, err := conns[0].CopyFrom(t.Context(), &copies[1], "TRUNCATE t; COPY t FROM STDIN (FORMAT "+format+")")
				must(t, err)
			}
			both("SELECT string_agg(v::text, $1 ORDER BY n) FROM t", []byte("|"), text, text)
		}
	}
}

func TestParametersGetTheTypesThatPostgreSQLGivesThem(t *testing.T) {
	conversation := []messages{query(`CREATE TABLE t (id bigint PRIMARY KEY, n int, s smallint, name varchar(9), body text, price numeric(6,2),
		ratio float8, at timestamptz, day date, tags text[], doc jsonb, u uuid, ok boolean, data bytea, code char(2))`)}
	describe := func(sql string, oids ...uint32) {
		conversation = append(conversation, messages{&pgproto3.Parse{Query: sql, ParameterOIDs: oids}, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{}})
	}
	for line := range strings.Lines(`SELECT $1
		SELECT $1::int, $1
		SELECT $2::int
		SELECT $1 + $2
		SELECT $1 + 1, $2 * 1.5, $3 || 'a', $4 || $5, -$6::int
		SELECT $1 = $2, $3 < 1, NOT $4, $5 AND true
		SELECT $1 IS NULL
		SELECT 1 FROM t WHERE n = $1 OR $1 IS NULL
		SELECT 1 FROM t WHERE id = $1 AND s > $2 AND name = $3 AND body <> $4 AND price >= $5 AND ratio < $6 AND code = $7
		SELECT 1 FROM t WHERE at > $1 AND day = $2 AND u = $3 AND ok = $4 AND data = $5 AND tags = $6 AND doc = $7 AND $8
		SELECT 1 FROM t WHERE n = $1 AND id = $1
		SELECT 1 FROM t WHERE n = $1 AND name = $1
		SELECT 1 FROM t WHERE name LIKE $1 AND body ILIKE '%' || $2 || '%' AND name ~ $3 AND body SIMILAR TO $4 AND body LIKE $5 ESCAPE $6
		SELECT 1 FROM t WHERE n IN ($1, $2) AND name IN ($3) AND name IN ($4, $5) AND $6 IN (1, 2) AND s NOT IN ($7, 100000)
		SELECT 1 FROM t WHERE id = ANY ($1) AND name = ANY ($2) AND $3 = ANY (tags) AND u <> ALL ($4) AND body LIKE ANY ($5)
		SELECT 1 FROM t WHERE n BETWEEN $1 AND $2 AND $3 BETWEEN day AND day AND n IS DISTINCT FROM $4
		SELECT 1 FROM t WHERE (id, name) > ($1, $2) AND (n, s) IN (($3, $4), ($5, $6))
		SELECT 1 FROM t WHERE $1 IN (SELECT n FROM t) AND EXISTS (SELECT FROM t u WHERE u.price = $2) AND $3 > (SELECT max(at) FROM t)
		SELECT 1 FROM t WHERE at > now() - $1
		SELECT 1 FROM t WHERE at > now() - $1::interval AND at < now() + $2 * interval '1 day' AND at + $3 > now()
		SELECT day + $1 FROM t
		SELECT day - $1, at AT TIME ZONE $2, date_trunc($3, at), to_char(at, $4), to_timestamp($5), make_interval(days => $6) FROM t
		SELECT tags @> $1, tags && $2, tags || $3, tags[$4], array_append(tags, $5), array_position(tags, $6), array_length(tags, $7) FROM t
		SELECT doc -> $1, doc ->> $2, doc @> $3, doc ? $4, doc #> $5, doc || $6, doc - $7, doc ?| $8, jsonb_set(doc, $9, $10) FROM t
		SELECT to_jsonb($1)
		SELECT lower($1), length($2), substr($3, $4, $5), round($6), round($7, $8), abs($9), repeat($10, $11), md5($12), position($13 IN $14)
		SELECT coalesce($1, n), coalesce(name, $2), coalesce($3, $4), nullif(price, $5), greatest($6, at), nullif($7, '') FROM t
		SELECT CASE WHEN $1 THEN $2 ELSE n END, CASE n WHEN $3 THEN $4 END, CASE $5 WHEN 'a' THEN 1 END FROM t
		SELECT ARRAY[$1, 1], ARRAY[$2], ARRAY[$3, $4]::uuid[]
		SELECT n FROM t ORDER BY n LIMIT $1 OFFSET $2
		SELECT n FROM t ORDER BY n FETCH FIRST $1 ROWS ONLY
		SELECT n FROM t ORDER BY $1
		SELECT n, count(*) FILTER (WHERE s > $1), string_agg(name, $2) FROM t GROUP BY n HAVING sum(s) > $3 AND avg(n) < $4
		SELECT sum($1) FROM t
		SELECT max($1), percentile_cont(0.5) WITHIN GROUP (ORDER BY ratio * $2) FROM t
		SELECT lag(n, $1, $2) OVER w, ntile($3) OVER w, sum(n) OVER (w ROWS $4 PRECEDING) FROM t WINDOW w AS (ORDER BY id)
		SELECT * FROM generate_series(1, $1)
		SELECT * FROM generate_series($1, $2)
		SELECT * FROM unnest($1::int[], $2::text[])
		SELECT $1 UNION SELECT 1
		SELECT n FROM t UNION ALL SELECT $1
		VALUES ($1, $2), (1, $3)
		WITH c AS (SELECT $1 AS v) SELECT * FROM c
		WITH RECURSIVE c (n) AS (SELECT $1::int UNION ALL SELECT n + $2 FROM c WHERE n < $3) TABLE c
		SELECT 1 FROM t JOIN t u ON u.id = t.id + $1 LEFT JOIN LATERAL (SELECT t.n * $2) l ON $3
		SELECT $1::varchar(3), $2::numeric(4,1), CAST($3 AS timestamp), $4::text::int
		INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) RETURNING *
		INSERT INTO t (id, name) VALUES ($1, $2), ($3, $4)
		INSERT INTO t (id, name) SELECT $1, $2 WHERE NOT EXISTS (SELECT FROM t WHERE id = $1)
		INSERT INTO t (id, name) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET name = $2, n = t.n + $3 WHERE t.s < $4
		UPDATE t SET name = $1, price = price * $2, tags[$3] = $4, (n, day) = ($5, $6) WHERE id = $7 RETURNING n + $8
		UPDATE t SET name = $1 WHERE name = $1
		UPDATE t SET name = coalesce($1, name), body = $2 WHERE body <> $2
		UPDATE t SET n = v.n FROM (VALUES ($1::bigint, $2::int), ($3, $4)) v (id, n) WHERE t.id = v.id
		DELETE FROM t WHERE id = ANY ($1) RETURNING $2
		DECLARE c CURSOR FOR SELECT * FROM t WHERE day = $1`) {
		describe(strings.TrimSpace(line))
	}
	describe("SELECT $1, $2, $3", 21, 0, 705)
	describe("SELECT 1", 23)
	describe("SELECT n + $1, name = $2 FROM t WHERE id = $3", 20, 1043, 1700)
	describe("INSERT INTO t (id, body, at) VALUES ($1, $2, $3)", 21, 1043, 1114)
	describe("INSERT INTO t (u) VALUES ($1)", 1043)
	describe("SET jit = off", 23)
	compare(t, conversation)
}

func TestResultsNameTheColumnsThatTheyComeFrom(t *testing.T) {
	url, _ := serve(t)
	var answers [2]string
	for i, url := range []string{url, postgres(t)} {
		conn := connect(t, url)
		_, err := conn.Exec(t.Context(), `CREATE TABLE t (a int, b text); CREATE TABLE u (c int, a int);
			CREATE VIEW v AS SELECT b, a + 1 AS more FROM t; PREPARE p AS TABLE u; DECLARE c CURSOR WITH HOLD FOR TABLE u`)
		must(t, err)
		for line := range strings.Lines(`SELECT b AS other, a + 1, a, a::text, 1 FROM t ORDER BY b LIMIT 1
			SELECT t.*, u.* FROM t LEFT JOIN u ON true
			SELECT b, count(*), max(a) FROM t GROUP BY b
			SELECT * FROM (SELECT c FROM u) s, v
			SELECT a FROM t UNION SELECT a FROM u
			SELECT relname FROM pg_class
			EXECUTE p
			FETCH c`) {
			described, err := conn.PgConn().Prepare(t.Context(), "", line, nil)
			must(t, err)
			for _, field := range described.Fields {
				var origin string
				must(t, conn.QueryRow(t.Context(), `SELECT coalesce(max(attrelid::regclass || '.' || attname), '-') FROM pg_attribute
					WHERE attrelid = $1 AND attnum = $2`, field.TableOID, field.TableAttributeNumber).Scan(&origin))
				answers[i] += origin + " "
			}
			answers[i] += "\n"
		}
	}
	if answers[0] != answers[1] {
		t.Errorf("got:\n%s\nwant:\n%s", answers[0], answers[1])
	}
}
