package testbinary

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"
)

// Ordeal is a server that is put through faults while its test keeps it under load.
type Ordeal struct {
	// Connection is to the present process.
	Connection
	Server Server
	// Seed decides the order and the moments of the faults. FRESHET_TEST_SEED sets it.
	Seed uint64
	// Restarted, if set, is called after each Crash.
	Restarted func()

	dir  string
	args []string
}

// NewOrdeal starts a server as Serve does.
func NewOrdeal(t *testing.T, dir string, args ...string) *Ordeal {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("FRESHET_TEST_SEED"), "1"), 10, 64)
	Check(t, err)
	o := &Ordeal{Seed: seed, dir: dir, args: args}
	o.start(t)
	return o
}

func (o *Ordeal) start(t *testing.T) {
	o.Server = Serve(t, o.dir, o.args...)
	o.Connection = o.Server.Connect(t)
}

// Crash is kill -9, and a new start.
func (o *Ordeal) Crash() {
	o.Server.Kill()
	if o.start(o.T); o.Restarted != nil {
		o.Restarted()
	}
}

// Run brings about 50 faults, or FRESHET_TEST_FAULTS, shared evenly among Crash and the given ones. Before
// each it waits for progress, a query of the server, to give a new answer, so that
// the fault meets a connector at work, and then for a moment more.
func (o *Ordeal) Run(progress string, faults ...func()) {
	o.T.Helper()
	const longestPause = 40 * time.Millisecond
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("FRESHET_TEST_FAULTS"), "50"))
	Check(o.T, err)
	random, faults := rand.New(rand.NewPCG(o.Seed, 0)), append(faults, o.Crash)
	for round, fault := range random.Perm(rounds) {
		before, now := o.Query(progress), ""
		if !Eventually(func() bool { now = o.Query(progress); return now != before }) {
			o.T.Fatalf("seed %d, round %d: %s stays at %s\n%s\n%s", o.Seed, round, progress, now,
				o.Query("SELECT name, status, error FROM freshet.sources UNION ALL SELECT name, status, error FROM freshet.sinks"), &o.Server.Stderr)
		}
		time.Sleep(time.Duration(random.Int64N(int64(longestPause))))
		faults[fault%len(faults)]()
	}
}
