package lakehouse

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// deltaPeer is a Python with deltalake that stays up for a test: see testdata/delta_peer.py.
type deltaPeer struct {
	mutex    sync.Mutex
	requests *json.Encoder
	answers  *json.Decoder
}

// startDeltaPeer takes nil for a test without S3.
func startDeltaPeer(t *testing.T, store *testserver.MinIOServer) *deltaPeer {
	t.Helper()
	storage := map[string]string{}
	if store != nil {
		storage = map[string]string{
			"AWS_ENDPOINT_URL": store.Endpoint, "AWS_ACCESS_KEY_ID": store.AccessKey, "AWS_SECRET_ACCESS_KEY": store.SecretKey,
			"AWS_REGION": "us-east-1", "AWS_ALLOW_HTTP": "true",
		}
	}
	encoded, err := json.Marshal(storage)
	Check(t, err)
	python := testserver.LakePython(t, "deltalake", "pyarrow")
	command := Command("", python[0], append(python[1:], "testdata/delta_peer.py", string(encoded))...)
	command.Env = append(command.Env, "RUST_BACKTRACE=0")
	input, err := command.StdinPipe()
	Check(t, err)
	output, err := command.StdoutPipe()
	Check(t, err)
	command.Stderr = t.Output()
	Start(t, command)
	return &deltaPeer{requests: json.NewEncoder(input), answers: json.NewDecoder(output)}
}

// run runs Python code, made as by Sprintf, and returns what it printed.
func (p *deltaPeer) run(t *testing.T, format string, args ...any) string {
	t.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var answer struct{ Printed, Failure string }
	Check(t, p.requests.Encode(fmt.Sprintf(format, args...)))
	if Check(t, p.answers.Decode(&answer)); answer.Failure != "" {
		t.Fatal(answer.Failure)
	}
	return answer.Printed
}

// agrees ends the test unless a Python expression for an Arrow table has the rows of a relation.
func (p *deltaPeer) agrees(c Connection, relation, expression string) {
	c.T.Helper()
	p.run(c.T, "same_rows(%s, %q)", expression, c.Query("SELECT to_json(whole_row) FROM "+relation+" AS whole_row"))
}

// reads ends the test unless deltalake finds the rows of a relation in a table.
func (p *deltaPeer) reads(c Connection, relation, location string) {
	c.T.Helper()
	p.agrees(c, relation, "table("+strconv.Quote(location)+").to_pyarrow_table()")
}

// lake is where a test keeps its tables: a directory, or a bucket.
type lake struct {
	*deltaPeer
	// store is nil for a directory.
	store *testserver.MinIOServer
	root  string
}

func localLake(t *testing.T) lake {
	t.Helper()
	return lake{deltaPeer: startDeltaPeer(t, nil), root: t.TempDir()}
}

func bucketLake(t *testing.T) lake {
	t.Helper()
	store := testserver.MinIO(t)
	return lake{deltaPeer: startDeltaPeer(t, store), store: store}
}

// inEachLake runs a test on a directory, and on a bucket.
func inEachLake(t *testing.T, test func(*testing.T, lake)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) lake{"directory": localLake, "bucket": bucketLake} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func (l lake) location(name string) string {
	if l.store != nil {
		return l.store.URL(name)
	}
	return filepath.Join(l.root, name)
}

// table returns the SQL from DELTA on, with clauses before WITH and options in it.
func (l lake) table(name, clauses string, options ...string) string {
	if l.store != nil {
		options = append(options, l.store.With())
	}
	if len(options) > 0 {
		clauses += " WITH (" + strings.Join(options, ", ") + ")"
	}
	return "DELTA '" + l.location(name) + "' " + clauses
}

// refuses ends the test unless sql fails with a message that has all the parts.
func (lake) refuses(c Connection, sql string, parts ...string) {
	c.T.Helper()
	_, err := c.Try(sql)
	Contains(c.T, fmt.Sprint(err), parts...)
}
