package webhook

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/payload"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the WEBHOOK source.
type Connector struct{}

// Serves implements sources.Server.
func (Connector) Serves() {}

// Resyncs implements sources.Resyncer. No sender can be asked again, so it only withdraws the rejections.
func (Connector) Resyncs() {}

// config is a definition, parsed.
type config struct {
	sources.Definition
	decoder *payload.Decoder
	// token and key are empty unless requests need them.
	token           string
	key             web.Key
	signatureHeader string
	// idempotencyHeader is empty for the usual ones.
	idempotencyHeader string
	window            time.Duration
	mostKeys          int64
	// bodyLimit bounds a request, and bufferLimit all that are not answered yet.
	bodyLimit, bufferLimit int64
}

// requestBytes is what a request counts for beside its body.
const requestBytes = 16 << 10

func configure(def sources.Definition) (c config, err error) {
	r := options.Reader{Values: def.Options}
	c = config{
		Definition: def, token: def.Options["token"], signatureHeader: def.Options["signature_header"], idempotencyHeader: def.Options["idempotency_header"],
		window: r.Duration("idempotency_window", 24*time.Hour), mostKeys: r.Count("idempotency_keys", 1_000_000), bodyLimit: r.Size("body_limit", 4<<20),
	}
	if c.bodyLimit > format.MaxWholeBytes {
		r.Invalid("body_limit", "at most '256MiB'")
	}
	if c.bufferLimit = r.Size("buffer_limit", max(32<<20, 2*c.bodyLimit)); c.bufferLimit < c.bodyLimit+requestBytes {
		r.Invalid("buffer_limit", "at least 16 KiB more than body_limit")
	}
	if r.Has("token") && c.token == "" {
		r.Invalid("token", "a long random text")
	}
	if r.Has("signature_header") && !r.Has("hmac_secret") {
		r.Needs("signature_header", "hmac_secret")
	}
	c.decoder, err = payload.NewDecoder(def, &r,
		"token", "hmac_secret", "signature_header", "idempotency_header", "idempotency_window", "idempotency_keys", "body_limit", "buffer_limit")
	if err == nil {
		c.key, err = web.ReadKey(&r)
	}
	return c, err
}

// retracts reports whether records are changes, and not rows.
func retracts(def sources.Definition) bool {
	return def.Envelope == format.Diff || def.Envelope == format.Debezium
}

// Resolve implements sources.Connector. An envelope that was not named stays empty, so that a change log is refused.
func (Connector) Resolve(_ context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	switch def.Format = cmp.Or(def.Format, format.JSON); {
	case def.Address != "":
		return def, sqlerr.New(sqlerr.InvalidParameterValue, "a WEBHOOK source has no address").
			WithHint("It takes POST /v1/sources/%s. To fetch a URL, write FROM HTTP.", def.Name)
	case !slices.Contains([]string{"", "append", "upsert"}, def.Envelope) && !retracts(def):
		return def, sqlerr.Unsupported("ENVELOPE %s on a WEBHOOK source", strings.ToUpper(def.Envelope)).WithHint("Use APPEND, UPSERT, DIFF or DEBEZIUM.")
	case retracts(def) && len(def.Include) > 0 && (len(def.Key) == 0 || slices.Max(def.Key) >= len(def.Columns)):
		return def, sqlerr.New(sqlerr.InvalidTableDefinition, "INCLUDE under ENVELOPE %s needs a PRIMARY KEY without metadata", strings.ToUpper(def.Envelope)).
			WithDetail("A retraction comes with metadata of its own, by which it would not find its row.")
	}
	if _, given := def.Options["split"]; !given && len(def.Columns) == 0 && def.Format == format.JSON && !retracts(def) {
		options := map[string]string{"split": payload.SplitAuto}
		maps.Copy(options, def.Options)
		def.Options = options
	}
	c, err := configure(def)
	if err != nil {
		return def, err
	}
	if def.Columns, err = c.decoder.Columns(nil); err != nil {
		return def, err
	}
	def.Include = slices.Clone(def.Include)
	for i := range def.Include {
		include := &def.Include[i]
		kind, known := metadataKinds[include.Metadata]
		name := cmp.Or(include.Column.Name, include.Metadata)
		if !known {
			return def, sqlerr.New(sqlerr.UndefinedColumn, "a WEBHOOK source has no metadata %q", include.Metadata).WithHint("It can include: headers, received_at.")
		}
		if slices.ContainsFunc(def.RowColumns()[:len(def.Columns)+i], func(c types.Column) bool { return c.Name == name }) {
			return def, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name).WithHint("Write INCLUDE %s AS another_name.", include.Metadata)
		}
		include.Column = types.Column{Name: name, Type: types.Of(kind), NotNull: true}
	}
	return def, nil
}

var metadataKinds = map[string]types.Kind{"received_at": types.TimestampTZ, "headers": types.JSONB}

// Alter implements sources.Alterer. Options that decide how records are read apply to later requests.
func (Connector) Alter(_ context.Context, def sources.Definition, _ []string) (resync bool, err error) {
	c, err := configure(def)
	if err == nil {
		_, err = c.decoder.Columns(nil)
	}
	return false, err
}
