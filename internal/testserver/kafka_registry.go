package testserver

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// SchemaRegistry is a mock of the routes of a Confluent-style registry that Freshet uses. It checks no compatibility.
type SchemaRegistry struct {
	URL string
	// Down makes it answer 503.
	Down atomic.Bool

	mutex    sync.Mutex
	schemas  []registered
	subjects map[string][]int
}

type registered struct {
	ID         int              `json:"id"`
	Schema     string           `json:"schema"`
	References []map[string]any `json:"references,omitempty"`
}

// NewSchemaRegistry serves until the test ends.
func NewSchemaRegistry(tb testing.TB) *SchemaRegistry {
	r, routes := &SchemaRegistry{subjects: map[string][]int{}}, http.NewServeMux()
	route := func(pattern string, missing int, find func(*http.Request) (id int)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			if r.Down.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			var answer any = map[string]any{"error_code": missing, "message": "not found"}
			if found := r.entry(find(request)); found.ID != 0 {
				answer = found
			} else {
				w.WriteHeader(http.StatusNotFound)
			}
			_ = json.NewEncoder(w).Encode(answer) // The client may have gone.
		})
	}
	route("GET /schemas/ids/{id}", 40403, func(request *http.Request) int {
		id, _ := strconv.Atoi(request.PathValue("id"))
		return id
	})
	route("GET /subjects/{subject}/versions/{version}", 40401, func(request *http.Request) int {
		version, _ := strconv.Atoi(request.PathValue("version"))
		return r.version(request.PathValue("subject"), version)
	})
	route("POST /subjects/{subject}/versions", 42201, func(request *http.Request) int {
		var body registered
		if json.NewDecoder(request.Body).Decode(&body) != nil {
			return 0
		}
		return r.Register(request.PathValue("subject"), body.Schema)
	})
	server := httptest.NewServer(routes)
	tb.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Register returns the id of a schema, which may refer to the first versions of other subjects.
func (r *SchemaRegistry) Register(subject, schema string, references ...string) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	id := 1 + slices.IndexFunc(r.schemas, func(known registered) bool { return known.Schema == schema })
	if id == 0 {
		id = len(r.schemas) + 1
		entry := registered{ID: id, Schema: schema}
		for _, other := range references {
			entry.References = append(entry.References, map[string]any{"name": other, "subject": other, "version": 1})
		}
		r.schemas = append(r.schemas, entry)
	}
	if !slices.Contains(r.subjects[subject], id) {
		r.subjects[subject] = append(r.subjects[subject], id)
	}
	return id
}

// Schema returns the schema of an id, or "".
func (r *SchemaRegistry) Schema(id int) string { return r.entry(id).Schema }

func (r *SchemaRegistry) entry(id int) registered {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if id < 1 || id > len(r.schemas) {
		return registered{}
	}
	return r.schemas[id-1]
}

// version returns the id of a subject's version, or for 0 of its latest.
func (r *SchemaRegistry) version(subject string, version int) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	ids := r.subjects[subject]
	if version == 0 {
		version = len(ids)
	}
	if version < 1 || version > len(ids) {
		return 0
	}
	return ids[version-1]
}
