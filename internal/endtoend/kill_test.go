package endtoend

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

const (
	stockPerWriter = 4000
	stockBudget    = 512 << 10
)

// stockViews come and go, apart from per_shelf, which has the sink.
var stockViews = map[string]string{
	"per_shelf": "SELECT shelf, count(*) AS n, sum(amount) AS total, max(id) AS last FROM stock GROUP BY shelf",
	"per_aisle": "SELECT aisle, count(*), sum(amount) FROM stock JOIN shelves USING (shelf) GROUP BY aisle",
	"shelved":   "SELECT shelf, max(amount) FROM shelves LEFT JOIN stock USING (shelf) GROUP BY shelf",
	"fullest":   "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY shelf ORDER BY amount DESC, id) AS place FROM stock) r WHERE place <= 2",
	"labels":    "SELECT count(DISTINCT label), min(label) FROM stock",
}

// stockWriter owns the ids from first on. Its models give their amounts: those that are acknowledged, and those after the write in flight.
type stockWriter struct {
	first        int
	random       *rand.Rand
	has, mayHave map[int]int
	steps        atomic.Int64
}

// next returns a write of a few rows or of many, and sets mayHave. Some must fail, on their last row.
func (w *stockWriter) next() (sql string, fails bool) {
	low := w.first + w.random.IntN(stockPerWriter)
	high := min(low+[]int{0, 3, 40, 1500}[w.random.IntN(4)], w.first+stockPerWriter-1)
	w.mayHave = maps.Clone(w.has)
	remove := fmt.Sprintf("DELETE FROM stock WHERE id BETWEEN %d AND %d", low, high)
	switch amount := w.random.IntN(1000); w.random.IntN(6) {
	case 0:
		maps.DeleteFunc(w.mayHave, func(id, _ int) bool { return low <= id && id <= high })
		return remove, false
	case 1:
		for id := range w.has {
			if low <= id && id <= high {
				w.mayHave[id]++
			}
		}
		return fmt.Sprintf("UPDATE stock SET amount = amount + 1, shelf = (shelf + 1) %% 50 WHERE id BETWEEN %d AND %d", low, high), false
	case 2:
		return fmt.Sprintf("UPDATE stock SET id = CASE WHEN id = -1 THEN -2 ELSE -id - 10 END WHERE id BETWEEN %d AND %d OR id = -1", low, high), true
	default:
		for id := low; id <= high; id++ {
			w.mayHave[id] = amount
		}
		return remove + fmt.Sprintf("; INSERT INTO stock SELECT n, n %% 50, %d, repeat(md5(n::text), 3) FROM generate_series(%d, %d) n", amount, low, high), false
	}
}

// write returns when the connection breaks.
func (w *stockWriter) write(c Connection) {
	for ; ; w.steps.Add(1) {
		sql, fails := w.next()
		_, err := c.Try(sql)
		switch refusal, refused := errors.AsType[*pgconn.PgError](err); {
		case err == nil && !fails:
			w.has = w.mayHave
		case refused && (refusal.Code == "40001" || fails && refusal.Code == "23505"):
		case err == nil || refused:
			c.T.Errorf("%s: %v", sql, err)
			return
		default:
			return
		}
	}
}

func (w *stockWriter) recover(c Connection) {
	got := map[int]int{}
	for line := range strings.Lines(c.Query(fmt.Sprintf("SELECT id, amount FROM stock WHERE id BETWEEN %d AND %d", w.first, w.first+stockPerWriter-1))) {
		var id, amount int
		_, err := fmt.Sscanf(line, "%d|%d", &id, &amount)
		Check(c.T, err)
		got[id] = amount
	}
	if !maps.Equal(got, w.has) && !maps.Equal(got, w.mayHave) {
		c.T.Fatalf("the %d rows from %d on are neither the %d that were acknowledged nor the %d after the next write", len(got), w.first, len(w.has), len(w.mayHave))
	}
	w.has, w.mayHave = got, got
}

// stockDefiner creates and drops views and an index, and asks for checkpoints.
type stockDefiner struct {
	random *rand.Rand
	has    map[string]bool
	// inFlight names what a statement without an answer was about.
	inFlight string
	steps    atomic.Int64
}

func (d *stockDefiner) define(c Connection) {
	for ; ; d.steps.Add(1) {
		name := []string{"per_aisle", "shelved", "fullest", "labels", "by_amount", ""}[d.random.IntN(6)]
		sql := "CREATE MATERIALIZED VIEW " + name + " AS " + stockViews[name]
		switch {
		case name == "":
			sql = "CHECKPOINT"
		case name == "by_amount":
			sql = map[bool]string{false: "CREATE INDEX by_amount ON stock (amount)", true: "DROP INDEX by_amount"}[d.has[name]]
		case d.has[name]:
			sql = "DROP MATERIALIZED VIEW " + name
		}
		d.inFlight = name
		if _, err := c.Try(sql); err != nil {
			if errors.As(err, new(*pgconn.PgError)) {
				c.T.Errorf("%s: %v", sql, err)
			}
			return
		}
		d.has[name] = name != "" && !d.has[name]
	}
}

func (d *stockDefiner) recover(c Connection) {
	found := strings.Fields(c.Query("SHOW MATERIALIZED VIEWS; SHOW INDEXES"))
	d.has[d.inFlight] = slices.Contains(found, d.inFlight)
	maps.DeleteFunc(d.has, func(_ string, has bool) bool { return !has })
	Equal(c.T, "the views and indexes", fmt.Sprint(slices.Sorted(slices.Values(found))), fmt.Sprint(slices.Sorted(maps.Keys(d.has))))
	for name := range d.has {
		if query, isView := stockViews[name]; isView {
			c.Expect("TABLE "+name+" ORDER BY 1", c.Query(query+" ORDER BY 1"))
			continue
		}
		amount := c.Query("SELECT max(amount) FROM stock")
		c.Expect("SELECT id FROM stock WHERE amount = "+amount+" ORDER BY 1", c.Query("SELECT id FROM stock WHERE amount + 0 = "+amount+" ORDER BY 1"))
	}
}

func TestKillsUnderLoadLoseNothingOfStateThatSpills(t *testing.T) {
	t.Parallel()
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("FRESHET_TEST_KILLS"), "15"))
	Check(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("FRESHET_TEST_SEED"), "1"), 10, 64)
	Check(t, err)
	dir, random, memory := t.TempDir(), rand.New(rand.NewPCG(seed, 0)), fmt.Sprintf("--memory=%dKiB", stockBudget>>10)
	s := Serve(t, dir, memory)
	s.Connect(t).Query(`CREATE TABLE stock (id int PRIMARY KEY, shelf int, amount int, label text);
		INSERT INTO stock VALUES (-1, 0, 0, ''), (-2, 0, 0, '');
		CREATE TABLE shelves AS SELECT n AS shelf, n / 10 AS aisle FROM generate_series(0, 59) n;
		CREATE MATERIALIZED VIEW per_shelf AS ` + stockViews["per_shelf"] + "; CREATE SINK changes FROM per_shelf INTO FILE 'changes.csv'")
	definer := &stockDefiner{random: rand.New(rand.NewPCG(seed, 1)), has: map[string]bool{"per_shelf": true}}
	var writers []*stockWriter
	for number := range 3 {
		writers = append(writers, &stockWriter{first: number * stockPerWriter, random: rand.New(rand.NewPCG(seed, uint64(2+number))), has: map[int]int{}})
	}
	spilled := false
	for kill := range kills {
		var running sync.WaitGroup
		own := s.Connect(t)
		running.Go(func() { definer.define(own) })
		for _, w := range writers {
			own := s.Connect(t)
			running.Go(func() { w.write(own) })
		}
		for _, steps := range []*atomic.Int64{&definer.steps, &writers[kill%len(writers)].steps} {
			if before := steps.Load(); !Eventually(func() bool { return steps.Load() > before }) {
				t.Errorf("the load is getting nowhere before kill %d", kill)
			}
		}
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		s.Kill()
		if running.Wait(); t.Failed() {
			t.Fatal(&s.Stderr)
		}
		if kill%3 == 0 {
			starting := Freshet(t, dir, "serve", "--listen", "127.0.0.1:0", memory)
			time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
			starting.Kill()
		}

		s = Serve(t, dir, memory, "--workers", strconv.Itoa(1+kill%3))
		c := s.Connect(t)
		for _, w := range writers {
			w.recover(c)
		}
		c.Expect("SELECT id FROM stock WHERE id < 0 ORDER BY id", "-2", "-1")
		definer.recover(c)
		c.Query("SYNC")
		want := slices.Sorted(strings.SplitSeq(c.Query("TABLE per_shelf"), "\n"))
		Equal(t, "the sink's sum", sumOfDiffs(t, filepath.Join(dir, "changes.csv")), strings.Join(want, "\n"))
		spilled = spilled || c.Query(fmt.Sprintf("SELECT sum(length(label)) > %d FROM stock", stockBudget)) == "t"
	}
	if !spilled && kills >= 15 {
		t.Error("the table never outgrew the budget")
	}
	t.Logf("%d writes and %d definitions or checkpoints were answered", writers[0].steps.Load()+writers[1].steps.Load()+writers[2].steps.Load(), definer.steps.Load())
}
