package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/files"
	"github.com/freshet-db/freshet/sources/generator"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var connectors = map[string]sources.Connector{
	"files":     files.Connector{},
	"generator": generator.Connector{},
}

// Find returns the connector for a kind of source, named in lower case.
func Find(kind string) (sources.Connector, error) {
	if connector, ok := connectors[kind]; ok {
		return connector, nil
	}
	known := strings.Join(slices.Sorted(maps.Keys(connectors)), ", ")
	return nil, sqlerr.Unsupported("the source kind %s", strings.ToUpper(kind)).
		WithHint("The kinds of source are: %s.", strings.ToUpper(known))
}
