package engine

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
)

// steppedSink is a connector and its writer. Each commit waits to be given its outcome.
type steppedSink struct {
	committing chan struct{}
	outcomes   chan error
}

func (s *steppedSink) Resolve(_ context.Context, def sinks.Definition, _ string) (sinks.Definition, []byte, error) {
	return def, nil, nil
}

func (s *steppedSink) Open(context.Context, sinks.Definition, []byte) (sinks.Writer, error) {
	return s, nil
}

func (*steppedSink) Write(int64, *batch.Batch) error { return nil }
func (*steppedSink) Close() error                    { return nil }

func (s *steppedSink) Commit() ([]byte, error) {
	s.committing <- struct{}{}
	return nil, <-s.outcomes
}

func TestSyncDoesNotReportTroubleFromBeforeIt(t *testing.T) {
	stepped := &steppedSink{make(chan struct{}, 8), make(chan error, 8)}
	e := openEngine(t, Options{Supplied: Supplied{Sinks: map[string]sinks.Connector{"stepped": stepped}}})
	defer close(stepped.outcomes)
	c := connect(t, e)
	c.run("CREATE TABLE t AS SELECT 1 AS n; CREATE SINK k FROM t INTO stepped 'somewhere'")
	<-stepped.committing
	synced := make(chan error, 1)
	go func(other *client) {
		_, err := other.try(t.Context(), "SYNC")
		synced <- err
	}(connect(t, e))
	for s, asked := e.allSinks()[0], int64(0); asked == 0; runtime.Gosched() {
		s.update(func() { asked = s.asked })
	}
	stepped.outcomes <- errors.New("a cause that was mended before SYNC")
	<-stepped.committing
	stepped.outcomes <- errors.New("a cause that remains")
	if err, want := <-synced, `sink "k" is stalled: a cause that remains`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("SYNC gave %v, want %s", err, want)
	}
}
