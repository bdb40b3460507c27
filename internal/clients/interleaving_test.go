package clients

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/internal/testserver"
)

const interleavedSchema = `
	CREATE TABLE a (k int PRIMARY KEY, v int CHECK (v >= 0));
	CREATE TABLE b (k int CONSTRAINT up REFERENCES a, v int);
	CREATE MATERIALIZED VIEW sums AS SELECT a.k % 3 AS g, count(b.k) AS n, sum(a.v) AS v FROM a LEFT JOIN b USING (k) GROUP BY 1;
	CREATE MATERIALIZED VIEW top AS SELECT k, v FROM a ORDER BY v DESC, k LIMIT 2;
	CREATE MATERIALIZED VIEW overall AS SELECT sum(sums.v), count(top.k) FROM sums LEFT JOIN top ON top.k = g`

// In these, # is a small number.
var (
	interleavedReads = []string{
		"SELECT * FROM a WHERE k = #", "SELECT * FROM a WHERE k = #", "SELECT count(*) FROM b WHERE v = #", "SELECT * FROM a WHERE k BETWEEN # AND 3",
		"SELECT * FROM sums WHERE g = #", "SELECT * FROM sums WHERE n = #", "TABLE overall", "TABLE top", "SELECT 6 / v FROM a WHERE k = #",
	}
	interleavedWrites = []string{
		"INSERT INTO a (k, v) VALUES (#, #) ON CONFLICT (k) DO UPDATE SET v = a.v + 1", "INSERT INTO a (k, v) VALUES (#, #) ON CONFLICT DO NOTHING",
		"INSERT INTO a (k, v) VALUES (#, #)", "INSERT INTO b (k, v) VALUES (#, #)", "INSERT INTO b (k, v) SELECT k, v FROM top WHERE v > #",
		"UPDATE a SET v = v + 1 WHERE k = #", "UPDATE a SET v = v - 2 WHERE k = # RETURNING v", "UPDATE b SET v = # WHERE k = #",
		"DELETE FROM a WHERE k = #", "DELETE FROM b WHERE k = #", "DELETE FROM b WHERE k = # OR v > #",
	}
	interleavedDefinitions = []string{
		"ALTER TABLE a ADD COLUMN x int DEFAULT #", "ALTER TABLE a DROP COLUMN x", "UPDATE a SET x = v WHERE k > #",
		"ALTER TABLE a ALTER x TYPE numeric(4, 1) USING x + k", "ALTER TABLE c ALTER v TYPE bigint USING v % 3",
		"ALTER TABLE b ADD COLUMN y int", "ALTER TABLE b DROP COLUMN y",
		"CREATE UNIQUE INDEX once ON b (k, v)", "DROP INDEX once", "ALTER TABLE b DROP CONSTRAINT up",
		"ALTER TABLE b ADD CONSTRAINT up FOREIGN KEY (k) REFERENCES a",
		"CREATE MATERIALIZED VIEW w AS SELECT b.v, max(sums.v) FROM b JOIN sums ON g = k GROUP BY 1", "DROP MATERIALIZED VIEW w", "TABLE w",
		"CREATE TABLE c AS SELECT k, v FROM a WHERE v > #", "DROP TABLE c", "ALTER TABLE c ADD PRIMARY KEY (v)", "INSERT INTO c VALUES (#, #)", "TABLE c",
	}
	interleavedRelations = []string{"a", "b", "c", "overall", "sums", "top", "w"}
)

// script is a transaction that Freshet is partway through.
type script struct {
	statements []string
	// expected is what PostgreSQL answered when the script began.
	expected []string
	next     int
	// definitions is how many had been committed by then.
	definitions int
}

type interleaving struct {
	t           *testing.T
	random      *rand.Rand
	oracle      *pgconn.PgConn
	definitions int
	log         []string
	tally       map[string]int
}

// TestInterleavedTransactionsAreSerializable has three sessions take turns. Every
// statement must answer as PostgreSQL does on the state where its transaction
// began. A transaction that wrote must commit if, and only if, PostgreSQL answers
// the same when it runs alone at the moment of COMMIT.
func TestInterleavedTransactionsAreSerializable(t *testing.T) {
	oracle, tally := connect(t, testserver.Postgres(t)).PgConn(), map[string]int{}
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("FRESHET_TEST_SEEDS"), "6"))
	must(t, err)
	for seed := range seeds {
		in := &interleaving{random: rand.New(rand.NewPCG(uint64(seed), 0)), oracle: oracle, tally: tally}
		if !t.Run(strconv.Itoa(seed), in.run) {
			return
		}
	}
	t.Log(tally)
	for _, outcome := range []string{"conflicted", "overlapped and committed", "defined", "rolled back to a savepoint and committed"} {
		if tally[outcome] < seeds {
			t.Errorf("only %d transactions %s", tally[outcome], outcome)
		}
	}
}

func (in *interleaving) run(t *testing.T) {
	in.t = t
	options := engine.Options{DataDir: t.TempDir(), Workers: 2, Testing: engine.Testing{StepRows: []int{0, 2}[in.random.IntN(2)]}}
	url, stop := serve(t, options)
	execute(t, url, interleavedSchema+"; CREATE INDEX ON sums (n)")
	in.ask(in.oracle, "DROP SCHEMA public CASCADE; CREATE SCHEMA public;"+interleavedSchema)
	var sessions [3]*pgconn.PgConn
	for i := range sessions {
		sessions[i] = connect(t, url).PgConn()
	}
	// The first subscription has the changes kept, and a progress row says from when.
	first := in.ask(sessions[0], "DECLARE c CURSOR FOR SUBSCRIBE sums WITH (progress); FETCH 1 c")
	since := strings.Split(strings.Fields(first)[2], "|")[0]
	var scripts [len(sessions)]*script
	for range 600 {
		i := in.random.IntN(len(sessions))
		if scripts[i] == nil {
			scripts[i] = in.begin(sessions[i])
		}
		if s := scripts[i]; s.next == len(s.statements) {
			in.commit(sessions[i], s, slices.ContainsFunc(scripts[:], func(other *script) bool { return other != nil && other != s }))
			scripts[i] = nil
		} else {
			in.step(sessions[i], s)
		}
	}
	in.ask(sessions[0], "ROLLBACK")
	changes := fmt.Sprintf("SUBSCRIBE sums AFTER %s UP TO %d", since, time.Now().UnixMicro())
	in.ask(sessions[0], "COMMENT ON TABLE a IS 'an epoch past the end'")
	in.compareRelations(sessions[0])
	stream := in.ask(sessions[0], changes)
	if got, want := sumOfChanges(stream), in.ask(in.oracle, "TABLE sums"); got != want {
		in.fail("the changes add up to %s, and the view is %s", got, want)
	}
	stop()
	url, _ = serve(t, options)
	restarted := connect(t, url).PgConn()
	in.compareRelations(restarted)
	if again := in.ask(restarted, changes); again != stream {
		in.fail("after a restart the changes are\n%s\nand were\n%s", again, stream)
	}
}

func (in *interleaving) statement() string {
	choices := [][]string{interleavedReads, interleavedReads, interleavedWrites, interleavedWrites, interleavedWrites, {"SAVEPOINT s", "ROLLBACK TO s", "ROLLBACK TO s"}}
	from := choices[in.random.IntN(len(choices))]
	if in.random.IntN(6) == 0 {
		from = interleavedDefinitions
	}
	sql := from[in.random.IntN(len(from))]
	for strings.Contains(sql, "#") {
		sql = strings.Replace(sql, "#", strconv.Itoa(in.random.IntN(6)), 1)
	}
	return sql
}

func (in *interleaving) begin(session *pgconn.PgConn) *script {
	s := &script{statements: []string{"SAVEPOINT s"}, definitions: in.definitions}
	// Most errors are recovered from, so that most scripts commit.
	in.ask(in.oracle, "BEGIN; SAVEPOINT s")
	for s.expected = []string{"SAVEPOINT"}; len(s.statements) < 2+in.random.IntN(8); {
		sql := in.statement()
		if in.oracle.TxStatus() == 'E' && in.random.IntN(8) > 0 {
			sql = "ROLLBACK TO s"
		}
		s.statements, s.expected = append(s.statements, sql), append(s.expected, in.ask(in.oracle, sql))
	}
	in.ask(in.oracle, "ROLLBACK")
	in.ask(session, "BEGIN; LOCK a")
	return s
}

func (in *interleaving) step(session *pgconn.PgConn, s *script) {
	if got := in.ask(session, s.statements[s.next]); got != s.expected[s.next] {
		in.fail("%s: got %s, want %s", s.statements[s.next], got, s.expected[s.next])
	}
	s.next++
}

// kept returns the script without what it rolled back.
func (s *script) kept() *script {
	kept := &script{}
	for i, sql := range s.statements {
		kept.statements, kept.expected = append(kept.statements, sql), append(kept.expected, s.expected[i])
		for last := len(kept.expected) - 1; sql == "ROLLBACK TO s" && kept.expected[last] != "SAVEPOINT"; last-- {
			kept.statements, kept.expected = kept.statements[:last], kept.expected[:last]
		}
	}
	return kept
}

var rebuilds = regexp.MustCompile(`DROP TABLE|COLUMN|TYPE|PRIMARY KEY`)

// effects returns the script's definitions, and whether it changed rows.
func (s *script) effects() (definitions []string, writes bool) {
	for i, sql := range s.statements {
		switch verb, _, _ := strings.Cut(sql, " "); verb {
		case "INSERT", "UPDATE", "DELETE":
			writes = writes || !slices.Contains([]string{"INSERT 0 0", "UPDATE 0", "DELETE 0"}, s.expected[i])
		case "CREATE", "ALTER", "DROP":
			definitions, writes = append(definitions, sql), writes || strings.HasPrefix(s.expected[i], "SELECT") || rebuilds.MatchString(sql)
		}
	}
	return definitions, writes
}

func (in *interleaving) commit(session *pgconn.PgConn, whole *script, overlapped bool) {
	outcome := in.ask(session, "COMMIT")
	if outcome == "ROLLBACK" {
		return
	}
	s := whole.kept()
	definitions, writes := s.effects()
	// What is rolled back must hold too, unless it is about definitions.
	tried, _ := whole.effects()
	exact := in.definitions == whole.definitions && len(tried) == len(definitions)
	if exact {
		s = whole
	}
	in.ask(in.oracle, "BEGIN")
	var now []string
	for _, sql := range s.statements {
		now = append(now, in.ask(in.oracle, sql))
	}
	switch same := slices.Equal(now, s.expected); {
	case outcome != "COMMIT":
		in.ask(in.oracle, "ROLLBACK")
		in.tally["conflicted"]++
		// One violation can give way to another, which ask does not tell apart.
		if same && exact && !slices.Contains(now, "23") || !writes && len(definitions) == 0 {
			in.fail("COMMIT failed with %s for no reason", outcome)
		}
		return
	case same:
		in.ask(in.oracle, "COMMIT")
	case writes:
		in.fail("%q committed with the answers %q, which would now be %q", s.statements, s.expected, now)
	default:
		// Having changed no rows, it counts as of its snapshot, apart from its definitions.
		in.ask(in.oracle, strings.Join(append([]string{"ROLLBACK"}, definitions...), ";"))
	}
	if len(definitions) > 0 {
		in.definitions++
		in.tally["defined"]++
	}
	if writes && overlapped {
		in.tally["overlapped and committed"]++
	}
	if writes && slices.Contains(whole.statements, "ROLLBACK TO s") {
		in.tally["rolled back to a savepoint and committed"]++
	}
	in.compareRelations(session)
}

func (in *interleaving) compareRelations(session *pgconn.PgConn) {
	for _, name := range interleavedRelations {
		if got, want := in.ask(session, "TABLE "+name), in.ask(in.oracle, "TABLE "+name); got != want {
			in.fail("%s is %s, want %s", name, got, want)
		}
	}
}

// ask returns the tag and the sorted rows of the last statement, or a SQLSTATE.
func (in *interleaving) ask(conn *pgconn.PgConn, sql string) (answer string) {
	if conn == in.oracle {
		sql = strings.ReplaceAll(sql, "MATERIALIZED ", "")
	} else {
		defer func() { in.log = append(in.log, fmt.Sprintf("%d: %s -- %s", conn.PID(), sql, answer)) }()
	}
	results, err := conn.Exec(in.t.Context(), sql).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code[:2] == "23" {
		return "23"
	} else if ok {
		return failure.Code
	}
	must(in.t, err)
	last := results[len(results)-1]
	var rows []string
	for _, row := range last.Rows {
		var values []string
		for _, value := range row {
			values = append(values, string(value))
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	slices.Sort(rows)
	return strings.Join(append([]string{strings.Replace(last.CommandTag.String(), "MATERIALIZED ", "", 1)}, rows...), " ")
}

// sumOfChanges adds up what ask made of a subscription to a relation without duplicates.
func sumOfChanges(stream string) string {
	counts := map[string]int{}
	for _, change := range strings.Fields(stream)[2:] {
		fields := strings.SplitN(change, "|", 3)
		diff, _ := strconv.Atoi(fields[1])
		counts[fields[2]] += diff
	}
	var rows []string
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		if counts[row] != 0 {
			rows = append(rows, strings.Repeat("-", max(-counts[row], counts[row]-1))+row)
		}
	}
	return strings.Join(append([]string{"SELECT", strconv.Itoa(len(rows))}, rows...), " ")
}

func (in *interleaving) fail(format string, args ...any) {
	in.t.Helper()
	in.t.Fatalf("%s\n%s", strings.Join(in.log[max(len(in.log)-60, 0):], "\n"), fmt.Sprintf(format, args...))
}
