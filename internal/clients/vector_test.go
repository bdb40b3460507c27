package clients

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestVectorsAreAsInPgvector(t *testing.T) {
	pgvector := testserver.Pgvector(t)
	for name, compare := range map[string]func(t *testing.T, ours, theirs string){
		"statements": compareVectorStatements, "binary": compareBinaryVectors, "distances": compareDistances, "views": compareVectorViews,
		"psycopg":    compareScript(python("pgvector"), "psycopg_vectors.py"),
		"asyncpg":    compareScript(python("pgvector"), "asyncpg_vectors.py"),
		"SQLAlchemy": compareScript(python("pgvector"), "sqlalchemy_vectors.py"),
		"node":       compareScript(testserver.Node, "node_vectors.js"),
		"pgx":        compareScript(func(testing.TB) []string { return []string{"go", "run", "-C", "testdata/pgx_vectors", "."} }, ""),
		"psql":       compareScript(func(tb testing.TB) []string { return []string{testserver.Psql(tb), "-X", "-vON_ERROR_STOP=1", "-f"} }, "psql_vectors.sql"),
	} {
		t.Run(name, func(t *testing.T) {
			ours := freshet(t)
			execute(t, pgvector, "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE EXTENSION vector")
			compare(t, ours, pgvector)
		})
	}
}

func compareScript(program func(testing.TB) []string, script string) func(t *testing.T, ours, theirs string) {
	return func(t *testing.T, ours, theirs string) {
		want := run(t, theirs, program(t), "testdata/"+script)
		if got := run(t, ours, program(t), "testdata/"+script); got != want || got == "" {
			t.Fatalf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

// reply spells the rows of a statement, whose parameters are binary, or its error.
func reply(t *testing.T, conn *pgx.Conn, sql string, resultFormat int16, parameters ...[]byte) string {
	t.Helper()
	result := conn.PgConn().ExecParams(t.Context(), sql, parameters, nil, []int16{pgx.BinaryFormatCode}, []int16{resultFormat}).Read()
	if failure, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
		return failure.Code + " " + failure.Message
	}
	must(t, result.Err)
	return fmt.Sprintf("%s %q", result.CommandTag, result.Rows)
}

func compareVectorStatements(t *testing.T, ours, theirs string) {
	script, err := os.ReadFile("testdata/vector_statements.sql")
	must(t, err)
	var statements []string
	for line := range strings.Lines(string(script)) {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "--") {
			statements = append(statements, line)
		}
	}
	for text := range strings.SplitSeq("[1]| [ 1 ,\t+2.,.5e1 ] |[0x10,1e-46,-1e-46,1e-40]|[1e6,123456.7,0.0001,0.00001]||1|[|[ |[]|[ ]|[,]|[1,]|[1|[1 2]|[1]x|[1]]|"+
		"[[1]]|[1_0]|[1e]|[nan]|[1,-inf]|[Infinity|[3.5e38]|[1e400,x]|{1}|[null]|[é]", "|") {
		statements = append(statements, "SELECT '"+text+"'::vector")
	}
	values := strings.Fields("'[0,0]' '[-0,0]' '[3,4]' '[-6,8]' '[3]' '[3,4,0]' '[3e38,1]' '[-3e38,1]' '[1e-30,1e-30]' NULL")
	for _, a := range values {
		for _, call := range strings.Fields("vector_dims(%s) vector_norm(%s) l2_normalize(%s) binary_quantize(%s) %s::real[] %s::vector(2) to_jsonb(%s)") {
			statements = append(statements, "SELECT "+fmt.Sprintf(call, a+"::vector"))
		}
		for _, b := range values {
			for _, operator := range strings.Fields("+ - * || = <> < <= > >= <-> <#> <=> <+>") {
				statements = append(statements, fmt.Sprintf("SELECT %s::vector %s %s::vector", a, operator, b))
			}
			for _, name := range strings.Fields("l2_distance inner_product cosine_distance l1_distance greatest least") {
				statements = append(statements, fmt.Sprintf("SELECT %s(%s::vector, %s)", name, a, b))
			}
		}
	}
	here, there := connect(t, ours), connect(t, theirs)
	for _, sql := range statements {
		if got, want := reply(t, here, sql, pgx.TextFormatCode), reply(t, there, sql, pgx.TextFormatCode); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
		}
	}
}

func binaryVector(count, unused uint16, elements ...float32) []byte {
	data := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, count), unused)
	for _, element := range elements {
		data = binary.BigEndian.AppendUint32(data, math.Float32bits(element))
	}
	return data
}

func compareBinaryVectors(t *testing.T, ours, theirs string) {
	here, there := connect(t, ours), connect(t, theirs)
	for _, data := range [][]byte{
		binaryVector(2, 0, 1.5, -3e-41), binaryVector(1, 0, 1), binaryVector(0, 0), binaryVector(16001, 0), binaryVector(0xffff, 0), binaryVector(2, 7, 1, 2),
		binaryVector(2, 0, 1), binaryVector(2, 0, 1, float32(math.NaN())), binaryVector(1, 0, float32(math.Inf(-1))), {0},
	} {
		const sql = "SELECT $1::vector::vector(2), $1::vector::text"
		if got, want := reply(t, here, sql, pgx.BinaryFormatCode, data), reply(t, there, sql, pgx.BinaryFormatCode, data); got != want {
			t.Errorf("%x\n got: %s\nwant: %s", data, got, want)
		}
	}
}

// The order of pgvector's additions depends on its build, so the last digits may differ.
func compareDistances(t *testing.T, ours, theirs string) {
	here, there, random := connect(t, ours), connect(t, theirs), rand.New(rand.NewPCG(1, 2))
	for _, dimensions := range []int{1, 7, 8, 33, 100, 384, 1536} {
		a, b := make([]float32, dimensions), make([]float32, dimensions)
		for i := range a {
			a[i], b[i] = float32(random.NormFloat64()), float32(random.NormFloat64())
		}
		const sql = "SELECT ARRAY[a <-> b, a <#> b, a <=> b, a <+> b, vector_norm(a)] FROM (SELECT $1::real[]::vector a, $2::real[]::vector b) pair"
		var got, want []float64
		must(t, errors.Join(here.QueryRow(t.Context(), sql, a, b).Scan(&got), there.QueryRow(t.Context(), sql, a, b).Scan(&want)))
		for i := range want {
			if !(math.Abs(got[i]-want[i]) <= 1e-5*max(1, math.Abs(want[i]))) {
				t.Errorf("with %d dimensions got %v, want %v", dimensions, got, want)
			}
		}
	}
}

// The elements are quarters, whose sums are exact in any order. Freshet restarts halfway.
func compareVectorViews(t *testing.T, _, theirs string) {
	options := engine.Options{Workers: 2, DataDir: t.TempDir()}
	ours, stop := serve(t, options)
	queries := []string{
		"SELECT k, sum(v), avg(v), avg(v * v) squares, count(*) FROM t GROUP BY k",
		"SELECT sum(v), avg(v) FILTER (WHERE k = 1), sum(DISTINCT v) once FROM t",
		"SELECT k, avg(v) FROM t GROUP BY ROLLUP (k) HAVING count(*) > 0 AND (k IS NOT NULL OR grouping(k) = 1)",
		"SELECT id, sum(v) OVER w, avg(v) FILTER (WHERE k > 0) OVER w FROM t WINDOW w AS (PARTITION BY k ORDER BY id ROWS 2 PRECEDING)",
		"SELECT id, (SELECT avg(v) FROM t o WHERE o.k = t.k AND o.id < t.id) FROM t",
		"SELECT v, count(*) FROM t GROUP BY v",
		"SELECT a.id * 100 + b.id, a.v::real[]::vector(2) FROM t a JOIN t b USING (v)",
		"SELECT id, v <-> '[1,0]' FROM t ORDER BY v <-> '[1,0]', id LIMIT 3",
	}
	const table = "CREATE TABLE t (id int PRIMARY KEY, k int, v vector(2))"
	execute(t, ours, table)
	execute(t, theirs, table)
	for i, query := range queries {
		execute(t, ours, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
	}
	here, there, random := connect(t, ours), connect(t, theirs), rand.New(rand.NewPCG(3, 4))
	for step := range 80 {
		if step == 40 {
			stop()
			ours, _ = serve(t, options)
			here = connect(t, ours)
		}
		change := fmt.Sprintf("INSERT INTO t VALUES (%d, nullif(%d, 3), nullif('[%g,%d]'::vector, '[0,0]')) ON CONFLICT (id) DO UPDATE SET k = excluded.k, v = excluded.v",
			random.IntN(12), random.IntN(4), float64(random.IntN(4)-1)/4, random.IntN(2))
		if random.IntN(5) == 0 {
			change = fmt.Sprintf("DELETE FROM t WHERE id %% 3 = %d", random.IntN(3))
		}
		execute(t, ours, change)
		execute(t, theirs, change)
		for i, query := range queries {
			const sorted = "SELECT * FROM (%s) q ORDER BY 1, 2"
			want := reply(t, there, fmt.Sprintf(sorted, query), pgx.TextFormatCode)
			for _, read := range []string{query, fmt.Sprint("TABLE v", i)} {
				if got := reply(t, here, fmt.Sprintf(sorted, read), pgx.TextFormatCode); got != want || !strings.HasPrefix(got, "SELECT") {
					t.Fatalf("step %d, %s\n got: %s\nwant: %s", step, read, got, want)
				}
			}
		}
	}
}
