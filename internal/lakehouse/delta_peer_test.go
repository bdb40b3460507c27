package lakehouse

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// deltaPeer is a Python with deltalake that stays up for a test: see testdata/delta_peer.py.
type deltaPeer struct {
	process  *Process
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
	input, err := command.StdinPipe()
	Check(t, err)
	output, err := command.StdoutPipe()
	Check(t, err)
	command.Stderr = t.Output()
	return &deltaPeer{process: Start(t, command), requests: json.NewEncoder(input), answers: json.NewDecoder(output)}
}

// try runs Python code, made as by Sprintf, and returns what it printed.
func (p *deltaPeer) try(format string, args ...any) (string, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var answer struct{ Printed, Failure string }
	err := p.requests.Encode(fmt.Sprintf(format, args...))
	if err == nil {
		err = p.answers.Decode(&answer)
	}
	if answer.Failure != "" {
		err = errors.New(answer.Failure)
	}
	return answer.Printed, err
}

func (p *deltaPeer) run(t *testing.T, format string, args ...any) string {
	t.Helper()
	printed, err := p.try(format, args...)
	Check(t, err)
	return printed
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
