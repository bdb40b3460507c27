package httppoll

import (
	"cmp"
	"context"
	"mime"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/payload"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Connector is the HTTP source.
type Connector struct{}

// Resyncs implements sources.Resyncer: the next response is decoded even if it has not changed.
func (Connector) Resyncs() {}

// config is a definition, parsed.
type config struct {
	sources.Definition
	endpoint *web.Endpoint
	// decoder is nil until the format is known.
	decoder      *payload.Decoder
	pollInterval time.Duration
	bodyLimit    int64
	allowUnsized bool
}

func configure(def sources.Definition) (c config, err error) {
	r := options.Reader{Values: def.Options}
	c = config{
		Definition: def, pollInterval: r.Duration("poll_interval", time.Minute),
		bodyLimit: r.Size("body_limit", 64<<20), allowUnsized: r.Bool("allow_unsized", false),
	}
	if c.bodyLimit > 1<<30 {
		r.Invalid("body_limit", "at most '1GiB'")
	}
	if r.Choice("keep", "all", "all", "none") == "none" {
		r.Invalid("keep", "'all', since each response is compared with the rows")
	}
	if c.endpoint, err = web.NewEndpoint(def.Address, &r); err != nil || def.Format == "" {
		return c, err
	}
	own := append(web.OptionNames(), "poll_interval", "body_limit", "allow_unsized")
	if def.Format == format.JSON {
		own = append(own, "records")
	}
	c.decoder, err = payload.NewDecoder(def, &r, own...)
	return c, err
}

// Resolve implements sources.Connector. It fetches the URL once.
func (Connector) Resolve(ctx context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	switch {
	case !slices.Contains([]string{"", "append", "upsert"}, def.Envelope):
		return def, sqlerr.Unsupported("ENVELOPE %s on an HTTP source", strings.ToUpper(def.Envelope)).WithHint("Leave it out: each response is all of the rows.")
	case len(def.Include) > 0:
		return def, sqlerr.New(sqlerr.UndefinedColumn, "an HTTP source has no metadata %q", def.Include[0].Metadata)
	}
	c, err := configure(def)
	if err != nil {
		return def, err
	}
	r, err := c.fetch(ctx, "")
	if err != nil {
		return def, err
	}
	mediaType, _, _ := mime.ParseMediaType(r.contentType) // One that is not valid says nothing.
	def.Format = cmp.Or(def.Format, formats[strings.ToLower(path.Ext(c.endpoint.URL.Path))], formats[mediaType], format.JSON)
	if c, err = configure(def); err != nil {
		return def, err
	}
	sample, err := c.records(r)
	if err == nil {
		def.Columns, err = c.decoder.Columns(sample)
	}
	return def, err
}

// formats has those that an extension or a media type stands for.
var formats = map[string]string{
	".json": format.JSON, ".jsonl": format.JSON, ".ndjson": format.JSON, ".csv": format.CSV, ".tsv": format.CSV,
	"text/csv": format.CSV, "text/tab-separated-values": format.CSV,
}

// Alter implements sources.Alterer.
func (Connector) Alter(_ context.Context, def sources.Definition, changed []string) (resync bool, err error) {
	c, err := configure(def)
	if err == nil {
		_, err = c.decoder.Columns(nil)
	}
	return slices.ContainsFunc(changed, func(name string) bool {
		return !slices.Contains([]string{"poll_interval", "commit_interval", "timeout", "body_limit"}, name)
	}), err
}
