package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sinks/delta"
	"github.com/freshet-db/freshet/sinks/discard"
	"github.com/freshet-db/freshet/sinks/file"
	"github.com/freshet-db/freshet/sinks/kafka"
	"github.com/freshet-db/freshet/sinks/postgres"
	"github.com/freshet-db/freshet/sinks/webhook"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var connectors = map[string]sinks.Connector{
	"delta":    delta.Connector{},
	"discard":  discard.Connector{},
	"file":     file.Connector{},
	"kafka":    kafka.Connector{},
	"postgres": postgres.Connector{},
	"webhook":  webhook.Connector{},
}

// Find returns the connector for a kind of sink, named in lower case, among
// those that are built in and those supplied to one database.
func Find(kind string, supplied map[string]sinks.Connector) (sinks.Connector, error) {
	all := maps.Clone(connectors)
	maps.Copy(all, supplied)
	if connector, ok := all[kind]; ok {
		return connector, nil
	}
	known := strings.Join(slices.Sorted(maps.Keys(all)), ", ")
	return nil, sqlerr.Unsupported("the sink kind %s", strings.ToUpper(kind)).
		WithHint("The kinds of sink are: %s.", strings.ToUpper(known))
}
