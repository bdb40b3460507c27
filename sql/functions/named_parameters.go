package functions

import "strings"

// NamedParameter is a parameter that a call may give by name.
type NamedParameter struct {
	Name string
	// Default is in text form, and empty if the parameter has none.
	Default string
}

func (p NamedParameter) String() string { return p.Name }

const pathParameters = "target path vars={} silent=false"

// parameterNames has those that PostgreSQL declares, each perhaps with =default.
var parameterNames = map[string]string{
	"make_date":        "year month day",
	"make_time":        "hour min sec",
	"make_timestamp":   "year month mday hour min sec",
	"make_timestamptz": "year month mday hour min sec timezone",
	"make_interval":    "years=0 months=0 weeks=0 days=0 hours=0 mins=0 secs=0",
	"jsonb_set":        "jsonb_in path replacement create_if_missing=true",
	"jsonb_set_lax":    "jsonb_in path replacement create_if_missing=true null_value_treatment=use_json_null",
	"jsonb_insert":     "jsonb_in path replacement insert_after=false",

	"jsonb_path_exists":      pathParameters,
	"jsonb_path_match":       pathParameters,
	"jsonb_path_query":       pathParameters,
	"jsonb_path_query_array": pathParameters,
	"jsonb_path_query_first": pathParameters,
}

// NamedParameters returns the parameters of a function, or none if they have no names.
func NamedParameters(function string) (parameters []NamedParameter) {
	for _, word := range strings.Fields(parameterNames[function]) {
		name, value, _ := strings.Cut(word, "=")
		parameters = append(parameters, NamedParameter{name, value})
	}
	return parameters
}
