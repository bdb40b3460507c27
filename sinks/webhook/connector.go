package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Connector is the WEBHOOK sink.
type Connector struct{}

const stateVersion = 1

// state is what the engine stores for the sink, as JSON.
type state struct {
	Version int `json:"version"`
	// ID keeps the ids of this sink's deliveries from those of any other.
	ID string `json:"id"`
}

// layout is how records make a body.
type layout struct{ contentType, opening, separator, closing string }

var layouts = map[string]layout{
	"array":  {"application/json", "[", ",\n", "]\n"},
	"lines":  {"application/x-ndjson", "", "\n", "\n"},
	"object": {"application/json", "", "", "\n"},
}

// addedMembers has those that each envelope puts before the columns.
var addedMembers = map[string][]string{"diff": {"_time", "_diff"}, "upsert": {"_time", "_op"}, "inserts": nil}

type config struct {
	endpoint                       *web.Endpoint
	key                            web.Key
	layout                         layout
	batchRows, batchBytes, retries int64
}

func configure(def sinks.Definition, more ...string) (c config, err error) {
	r := options.Reader{Values: def.Options}
	r.Only("a WEBHOOK sink", slices.Concat(web.OptionNames(), more,
		[]string{"hmac_secret", "body", "batch_rows", "batch_bytes", "retries", "snapshot", "commit_interval"})...)
	body, rows := r.Choice("body", "array", "array", "lines", "object"), int64(1000)
	if body == "object" {
		rows = 1
	}
	c = config{layout: layouts[body], batchRows: r.Count("batch_rows", rows), batchBytes: r.Size("batch_bytes", 1<<20), retries: r.Count("retries", 3)}
	if c.batchRows == 0 || body == "object" && c.batchRows != 1 {
		r.Invalid("batch_rows", "a number above 0, and with body = 'object' only 1")
	}
	if c.endpoint, err = web.NewEndpoint(def.Address, &r); err == nil {
		c.key, err = web.ReadKey(&r)
	}
	return c, err
}

// resyncOption is one that RESYNC adds, and that means nothing here.
const resyncOption = "if_exists"

// Resolve implements sinks.Connector. It sends nothing.
func (Connector) Resolve(_ context.Context, def sinks.Definition, _ string) (sinks.Definition, []byte, error) {
	def.Format, def.Envelope = cmp.Or(def.Format, "json"), cmp.Or(def.Envelope, "diff")
	taken, known := addedMembers[def.Envelope]
	switch {
	case def.Format != "json":
		return def, nil, sqlerr.Unsupported("FORMAT %s on a WEBHOOK sink", strings.ToUpper(def.Format)).WithHint("Use JSON.")
	case !known:
		return def, nil, sqlerr.Unsupported("ENVELOPE %s on a WEBHOOK sink", strings.ToUpper(def.Envelope)).WithHint("Use DIFF, UPSERT or INSERTS.")
	case (def.Envelope == "upsert") != (len(def.Key) > 0):
		return def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "ENVELOPE UPSERT needs a key, and no other takes one").WithHint("Write ENVELOPE UPSERT (KEY (column, …)).")
	case len(def.Columns) == 0:
		return def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "a WEBHOOK sink needs at least one column")
	}
	for _, column := range def.Columns {
		if slices.Contains(taken, column.Name) {
			return def, nil, sqlerr.New(sqlerr.DuplicateColumn, "the sink would write two members named %q", column.Name).WithHint("Rename the column with AS.")
		}
		taken = append(slices.Clip(taken), column.Name)
	}
	var more []string
	if def.Previous != nil {
		more = append(more, resyncOption)
	}
	if _, err := configure(def, more...); err != nil {
		return def, nil, err
	}
	first, err := json.Marshal(state{Version: stateVersion, ID: rand.Text()})
	return def, first, err
}

// Destination implements sinks.Locator. Sinks may share a URL.
func (Connector) Destination(sinks.Definition) string { return "" }

// Alter implements sinks.Alterer.
func (Connector) Alter(_ context.Context, def sinks.Definition, _ []string) error {
	_, err := configure(def)
	return err
}
