package remote

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Definition is what CREATE FUNCTION says.
type Definition struct {
	Name, URL string
	// Options has secrets already resolved.
	Options map[string]string
	Args    []Shape
	Result  Shape
	// Dimensions is the length of a vector result, or 0 for any.
	Dimensions int
}

// FixedOptions decide a call's answer, so stored results would be wrong if they changed.
var FixedOptions = []string{"api", "model", "dimensions", "system", "temperature", "max_tokens", "allow_truncated", "extra"}

// Check refuses a definition that cannot work. It sends nothing.
func Check(d Definition) error {
	_, err := newService(d)
	return err
}

// api is a value of the option of that name.
type api struct {
	// open checks a signature, and reads the protocol's own options into the members that every request has.
	open    func(d Definition, r *options.Reader, members object) (protocol, error)
	options []string
	// reserved are the members that the option extra may not set.
	reserved  []string
	batchSize int
	timeout   string
}

var apis = map[string]api{
	"json": {openBatch, []string{"batch_size", "batch_bytes"}, []string{"calls"}, 100, "1 minute"},
	"openai_embeddings": {openEmbeddings, []string{"batch_size", "batch_bytes", "model", "dimensions", "encoding"},
		[]string{"input"}, 32, "1 minute"},
	"openai_chat": {openChat, []string{"model", "system", "temperature", "max_tokens", "allow_truncated"},
		[]string{"messages", "stream", "n"}, 1, "5 minutes"},
}

func newService(d Definition) (s *service, err error) {
	r := &options.Reader{Values: map[string]string{}}
	maps.Copy(r.Values, d.Options)
	name := r.Choice("api", "json", slices.Sorted(maps.Keys(apis))...)
	api := apis[name]
	r.Only("a function with api = '"+name+"'",
		slices.Concat(api.options, web.OptionNames(), []string{"api", "extra", "concurrency", "rate_limit", "body_limit"})...)
	if !r.Has("timeout") {
		r.Values["timeout"] = api.timeout
	}
	s = &service{
		function:    d.Name,
		api:         name,
		members:     object{},
		batchSize:   readCount(r, "batch_size", api.batchSize, 10_000),
		batchBytes:  r.Size("batch_bytes", 512<<10),
		bodyLimit:   min(r.Size("body_limit", 64<<20), 1<<30),
		concurrency: readCount(r, "concurrency", 4, 1000),
	}
	if rate := r.Positive("rate_limit", 0); rate > 0 {
		const day = 24 * 60 * 60
		s.spacing = time.Duration(min(1/rate, day) * float64(time.Second))
	}
	if r.Err != nil {
		return nil, r.Err
	}
	if s.protocol, err = api.open(d, r, s.members); err != nil {
		return nil, err
	}
	readExtra(r, s.members, api.reserved)
	// This also reports what is wrong with the options above.
	if s.endpoint, err = web.NewEndpoint(d.URL, r); err != nil {
		return nil, err
	}
	return s, nil
}

func readCount(r *options.Reader, name string, fallback, most int) int {
	probe := options.Reader{Values: r.Values}
	count := probe.Count(name, int64(fallback))
	if probe.Err != nil || r.Has(name) && (count < 1 || count > int64(most)) {
		r.Invalid(name, "a whole number from 1 to "+strconv.Itoa(most))
		return fallback
	}
	return int(count)
}

func readModel(r *options.Reader, members object) error {
	if strings.TrimSpace(r.Values["model"]) == "" {
		return sqlerr.New(sqlerr.InvalidParameterValue, "option model is required").
			WithHint("Add model = 'name', as the service calls it. A server that has one model may take any name.")
	}
	members["model"] = r.Values["model"]
	return nil
}

func readExtra(r *options.Reader, members object, reserved []string) {
	var extra map[string]json.RawMessage
	if r.Has("extra") && (json.Unmarshal([]byte(r.Values["extra"]), &extra) != nil || extra == nil) {
		r.Invalid("extra", `a JSON object, such as '{"seed": 1}'`)
	}
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if _, set := members[name]; set || slices.Contains(reserved, name) {
			r.Invalid("extra", `an object without "`+name+`", which the protocol or another option decides`)
		}
		members[name] = extra[name]
	}
}

func wrongSignature(d Definition, api, example string) error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, "the arguments or the result of function %s do not fit api = '%s'", d.Name, api).
		WithHint("Declare it as %s.", example)
}
