package objects

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
)

// Options say how to reach a bucket. What they leave out comes from the AWS_
// variables, as in Amazon's own tools.
type Options struct {
	endpoint                           *url.URL
	region                             string
	accessKey, secretKey, sessionToken string
	pathStyleGiven, pathStyle          bool
	anonymous                          bool
}

// OptionNames returns the options that ReadOptions reads.
func OptionNames() []string {
	return []string{"endpoint", "region", "access_key", "secret_key", "session_token", "path_style", "anonymous"}
}

// ReadOptions leaves mistakes in r.Err. A local address may have these options
// too, so that one script serves both, and an empty value counts as none.
func ReadOptions(r *options.Reader) Options {
	o := Options{
		region:    cmp.Or(r.Values["region"], os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		accessKey: r.Values["access_key"], secretKey: r.Values["secret_key"], sessionToken: r.Values["session_token"],
		pathStyleGiven: r.Has("path_style"), pathStyle: r.Bool("path_style", false),
		anonymous: r.Bool("anonymous", false),
	}
	switch {
	case o.accessKey != "" && o.secretKey == "":
		r.Needs("access_key", "secret_key")
	case o.secretKey != "" && o.accessKey == "":
		r.Needs("secret_key", "access_key")
	}
	if given := r.Values["endpoint"]; given != "" {
		if o.endpoint = parseEndpoint(given); o.endpoint == nil {
			r.Invalid("endpoint", "a URL without a path or a user, such as 'http://127.0.0.1:9000'")
		}
	}
	return o
}

// parseEndpoint takes a bare host for HTTPS, and returns nil for nonsense.
func parseEndpoint(text string) *url.URL {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return nil
	}
	return u
}
