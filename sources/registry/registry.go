package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/delta"
	"github.com/freshet-db/freshet/sources/files"
	"github.com/freshet-db/freshet/sources/generator"
	"github.com/freshet-db/freshet/sources/httppoll"
	"github.com/freshet-db/freshet/sources/kafka"
	"github.com/freshet-db/freshet/sources/mysql"
	"github.com/freshet-db/freshet/sources/postgres"
	"github.com/freshet-db/freshet/sources/webhook"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var connectors = map[string]sources.Connector{
	"delta":     delta.Connector{},
	"files":     files.Connector{},
	"generator": generator.Connector{},
	"http":      httppoll.Connector{},
	"webhook":   webhook.Connector{},
	"mysql":     mysql.Connector{},
	"postgres":  postgres.Connector{},
	"kafka":     kafka.Connector{},
}

// Find returns the connector for a kind of source, named in lower case, among
// those that are built in and those supplied to one database.
func Find(kind string, supplied map[string]sources.Connector) (sources.Connector, error) {
	all := maps.Clone(connectors)
	maps.Copy(all, supplied)
	if connector, ok := all[kind]; ok {
		return connector, nil
	}
	known := strings.Join(slices.Sorted(maps.Keys(all)), ", ")
	return nil, sqlerr.Unsupported("the source kind %s", strings.ToUpper(kind)).
		WithHint("The kinds of source are: %s.", strings.ToUpper(known))
}
