package clients

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/internal/testserver"
)

// flakyProxy stands between a client and a server that may move. It cuts each of
// its first connections once the server has sent so many bytes.
type flakyProxy struct {
	mutex   sync.Mutex
	server  string
	budgets []int64
}

func (p *flakyProxy) pointAt(t *testing.T, database string) {
	parsed, err := url.Parse(database)
	must(t, err)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.server = parsed.Host
}

func (p *flakyProxy) start(t *testing.T) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.forward(client)
		}
	}()
	return "postgres://freshet@" + listener.Addr().String() + "/freshet?sslmode=disable"
}

func (p *flakyProxy) forward(client net.Conn) {
	defer client.Close()
	p.mutex.Lock()
	address := p.server
	p.mutex.Unlock()
	if address == "" {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	p.mutex.Lock()
	budget := int64(1) << 40
	if len(p.budgets) > 0 {
		budget = p.budgets[0]
	}
	p.mutex.Unlock()
	if _, err := io.CopyN(client, server, budget); err == nil {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.budgets = p.budgets[1:]
	}
}

func TestTheExampleSubscribersNeitherLoseNorRepeatAChange(t *testing.T) {
	const examples = "../../examples/subscribers"
	for language, program := range map[string]func(*testing.T) []string{
		"Python":     func(t *testing.T) []string { return append(testserver.Python(t, "psycopg"), examples+"/subscribe.py") },
		"JavaScript": func(t *testing.T) []string { return append(testserver.Node(t), examples+"/subscribe.js") },
		"Go": func(t *testing.T) []string {
			binary := filepath.Join(t.TempDir(), "subscriber")
			if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, examples).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			return []string{binary}
		},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			testSubscriber(t, program(t))
		})
	}
}

func testSubscriber(t *testing.T, program []string) {
	// A row takes about 50 bytes, so the cuts fall within the snapshot and within two later changes.
	const rows = 200
	options, proxy := engine.Options{DataDir: t.TempDir()}, &flakyProxy{budgets: []int64{5000, 16000, 25000}}
	database, stop := serve(t, options)
	execute(t, database, fmt.Sprintf("CREATE TABLE t AS SELECT generate_series(0, %d) AS n; CREATE MATERIALIZED VIEW v AS TABLE t", rows-1))
	proxy.pointAt(t, database)
	address := proxy.start(t)
	subscriber := command(t, address, program, address, "v")
	var stderr strings.Builder
	subscriber.Stderr = &stderr
	stdout, err := subscriber.StdoutPipe()
	must(t, err)
	must(t, subscriber.Start())
	end := func() string {
		_ = subscriber.Process.Kill()
		_ = subscriber.Wait() // It has been killed.
		return stderr.String()
	}
	defer end()
	lines := bufio.NewScanner(stdout)
	expect := func(diff, generation int) {
		t.Helper()
		missing := map[string]bool{}
		for n := range rows {
			missing[fmt.Sprint(diff, generation*rows+n)] = true
		}
		for ; len(missing) > 0; delete(missing, lines.Text()) {
			if !lines.Scan() || !missing[lines.Text()] {
				t.Fatalf("got %q among the diffs %d of generation %d\n%s", lines.Text(), diff, generation, end())
			}
		}
	}
	change := func() { execute(t, database, fmt.Sprint("UPDATE t SET n = n + ", rows)) }
	expect(1, 0)
	for generation := range 5 {
		if generation < 3 {
			change()
		} else if generation == 3 {
			// While the subscriber is kept away, one change is made before a restart and one after.
			proxy.pointAt(t, "")
			stop()
			database, stop = serve(t, options)
			change()
			stop()
			database, stop = serve(t, options)
			change()
			proxy.pointAt(t, database)
		}
		expect(-1, generation)
		expect(1, generation+1)
	}
	if reconnections := strings.Count(end(), "reconnecting"); reconnections < 4 {
		t.Fatalf("it reconnected only %d times", reconnections)
	}
}
