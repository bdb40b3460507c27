package avro

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	hamba "github.com/hamba/avro/v2"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// OptionNames returns the options that NewRegistry reads.
func OptionNames() []string {
	return []string{"schema_registry", "schema_registry_username", "schema_registry_password"}
}

// Registry is a schema registry. It may be used by several goroutines.
type Registry struct {
	base   string
	user   *url.Userinfo
	client *http.Client
}

// NewRegistry reads the options of a registry, and asks it nothing.
func NewRegistry(values map[string]string, security *tls.Config) (*Registry, error) {
	r := options.Reader{Values: values}
	address, err := url.Parse(values["schema_registry"])
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "FORMAT AVRO needs the option schema_registry to be a URL").
			WithHint("Add schema_registry = 'http://host:8081'.")
	}
	user := address.User
	if r.Has("schema_registry_username") {
		user = url.UserPassword(values["schema_registry_username"], values["schema_registry_password"])
	} else if r.Has("schema_registry_password") {
		r.Needs("schema_registry_password", "schema_registry_username")
	}
	address.User = nil
	// Requests are rare, so no connection is kept.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, DisableKeepAlives: true}
	client := &http.Client{Transport: transport, Timeout: 30 * time.Second}
	return &Registry{strings.TrimSuffix(address.String(), "/"), user, client}, r.Err
}

// Unreadable is the fault of a message or of its schema, which asking again would not mend.
type Unreadable string

func (u Unreadable) Error() string { return string(u) }

// entry is any of the registry's answers.
type entry struct {
	ID         int32  `json:"id"`
	Schema     string `json:"schema"`
	SchemaType string `json:"schemaType"`
	References []struct {
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	ErrorCode int    `json:"error_code"`
	Message   string `json:"message"`
}

func (r *Registry) ask(ctx context.Context, method, path string, body []byte) (e entry, _ error) {
	const mostBytes, noSubject, noSchema = 16 << 20, 40401, 40403
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return e, err
	}
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	if password, _ := r.user.Password(); r.user != nil {
		request.SetBasicAuth(r.user.Username(), password)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return e, sqlerr.New(sqlerr.ConnectionFailure, "cannot reach the schema registry: %v", err).WithHint("Check the option schema_registry.")
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, mostBytes)).Decode(&e)
	switch {
	case response.StatusCode == http.StatusOK && err == nil && (e.ID != 0 || e.Schema != ""):
		return e, nil
	case e.ErrorCode >= noSubject && e.ErrorCode <= noSchema:
		return e, Unreadable("the schema registry does not have " + path)
	case response.StatusCode == http.StatusConflict:
		return e, sqlerr.New(sqlerr.DatatypeMismatch, "the schema registry refuses the schema as incompatible: %s", e.Message).
			WithHint("Write to another topic, or change the subject's compatibility level.")
	}
	return e, sqlerr.New(sqlerr.IOError, "the schema registry has no usable answer for %s: %s %s", path, response.Status, e.Message).
		WithHint("Check schema_registry, schema_registry_username and schema_registry_password.")
}

func versionsOf(subject string) string { return "/subjects/" + url.PathEscape(subject) + "/versions" }

// Latest returns the id of a subject's latest schema. The error is Unreadable if there is none.
func (r *Registry) Latest(ctx context.Context, subject string) (int32, error) {
	e, err := r.ask(ctx, http.MethodGet, versionsOf(subject)+"/latest", nil)
	return e.ID, err
}

// Register returns the id of a schema, which it adds to a subject if it is new there.
func (r *Registry) Register(ctx context.Context, subject, schema string) (int32, error) {
	body, err := json.Marshal(map[string]string{"schema": schema})
	if err != nil {
		return 0, err
	}
	e, err := r.ask(ctx, http.MethodPost, versionsOf(subject), body)
	return e.ID, err
}

func (r *Registry) shape(ctx context.Context, id int32) (*shape, error) {
	schema, err := r.parse(ctx, fmt.Sprintf("/schemas/ids/%d", id), &hamba.SchemaCache{}, map[string]bool{})
	if err != nil {
		return nil, err
	}
	return shapeOf(schema, map[string]*shape{}), nil
}

// parse reads a schema after those that it refers to.
func (r *Registry) parse(ctx context.Context, path string, named *hamba.SchemaCache, seen map[string]bool) (hamba.Schema, error) {
	const mostReferences = 1000
	seen[path] = true
	e, err := r.ask(ctx, http.MethodGet, path, nil)
	switch {
	case err != nil:
		return nil, err
	case e.SchemaType != "" && e.SchemaType != "AVRO":
		return nil, Unreadable(fmt.Sprintf("the schema %s is %s, not Avro", path, e.SchemaType))
	case len(seen) > mostReferences:
		return nil, Unreadable("the schema refers to too many others")
	}
	for _, reference := range e.References {
		if path := fmt.Sprintf("%s/%d", versionsOf(reference.Subject), reference.Version); !seen[path] {
			if _, err := r.parse(ctx, path, named, seen); err != nil {
				return nil, err
			}
		}
	}
	schema, err := hamba.ParseWithCache(e.Schema, "", named)
	if err != nil {
		return nil, Unreadable(fmt.Sprintf("the schema %s is not valid: %v", path, err))
	}
	return schema, nil
}

// IsUnreadable reports whether an error is Unreadable.
func IsUnreadable(err error) bool { return errors.As(err, new(Unreadable)) }
