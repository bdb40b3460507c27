package discard

import (
	"context"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Connector is the DISCARD sink.
type Connector struct{}

// Resolve implements sinks.Connector.
func (Connector) Resolve(_ context.Context, def sinks.Definition, _ string) (sinks.Definition, []byte, error) {
	switch {
	case def.Address != "":
		return def, nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "a DISCARD sink has no address").
			WithHint("Write just INTO DISCARD, or INTO FILE to keep the changes.")
	case def.Format != "":
		return def, nil, sqlerr.Unsupported("FORMAT on a DISCARD sink")
	case def.Envelope != "" && def.Envelope != "diff":
		return def, nil, sqlerr.Unsupported("ENVELOPE %s on a DISCARD sink", strings.ToUpper(def.Envelope))
	}
	r := options.Reader{Values: def.Options}
	r.Only("a DISCARD sink", "snapshot", "commit_interval")
	def.Envelope = "diff"
	return def, nil, r.Err
}

// Open implements sinks.Connector.
func (Connector) Open(context.Context, sinks.Definition, []byte) (sinks.Writer, error) {
	return writer{}, nil
}

// Check implements sinks.Checker: there is no destination that could have moved on.
func (Connector) Check(context.Context, sinks.Definition, []byte, int64) error { return nil }

// Discards implements sinks.Discarder.
func (Connector) Discards() {}

type writer struct{}

func (writer) Write(int64, *batch.Batch) error { return nil }
func (writer) Commit() ([]byte, error)         { return nil, nil }
func (writer) Close() error                    { return nil }
