package delta

import (
	"context"
	"encoding/json"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sinks"
)

// Check implements sinks.Checker.
func (Connector) Check(ctx context.Context, def sinks.Definition, stored []byte, upTo int64) error {
	c, err := configure(def)
	if err != nil {
		return err
	}
	w := &writer{config: c, ctx: ctx}
	if err := json.Unmarshal(stored, &w.state); err != nil {
		return err
	}
	if err := w.load(); err != nil {
		return err
	}
	// A first commit is made again, in place of all that the sink has written.
	if marker := w.marker(); marker > upTo || marker >= 0 && !w.started() {
		return sinks.MovedOn("the Delta table at " + w.table.Location)
	}
	return nil
}

// Log implements sinks.Logger.
func (Connector) Log(_ context.Context, def sinks.Definition) (*sinks.Log, error) {
	return &sinks.Log{Kind: "delta", Addresses: []string{def.Address}, Envelope: "append", Options: sinks.Pick(def.Options, objects.OptionNames()...)}, nil
}
