package engine

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/files"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// readsOutput reports whether a source reads where a sink writes. A bucket is
// known by its name alone, since one store may have several endpoints.
func readsOutput(source sources.Definition, kind sinks.Connector, sink sinks.Definition) bool {
	if sink.Kind == "kafka" {
		topic := source.Options["topic"]
		return source.Kind == "kafka" && (topic == sink.Options["topic"] || topic == sink.Options["progress_topic"]) && shareBroker(source.Address, sink.Address)
	}
	// VACUUM deletes whatever else is in a table's directory.
	if sink.Kind == "delta" && strings.HasPrefix(source.Address, sink.Address+"/") {
		return true
	}
	paths := []string{sink.Address}
	if writer, ok := kind.(sinks.FileConnector); ok {
		paths = writer.Paths(sink)
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		switch source.Kind {
		case "files":
			return files.Matches(source.Address, path)
		case "delta":
			return files.Matches(globLiteral.Replace(strings.TrimSuffix(source.Address, "/"))+"/**", path)
		}
		return false
	})
}

// shareBroker reports whether two lists of Kafka brokers name the same one.
func shareBroker(a, b string) bool {
	spelling := strings.NewReplacer(" ", "", "localhost:", "127.0.0.1:", "[::1]:", "127.0.0.1:")
	brokers := func(list string) []string { return strings.Split(spelling.Replace(strings.ToLower(list)), ",") }
	others := brokers(b)
	return slices.ContainsFunc(brokers(a), func(broker string) bool { return slices.Contains(others, broker) })
}

// feedbackError is for a sink of whose output readsOutput holds.
func feedbackError(source sources.Definition, sink sinks.Definition) error {
	place, hint := sink.Address, "Write to another directory."
	if sink.Kind == "kafka" {
		place, hint = "the topic "+source.Options["topic"], "Write to another topic."
	}
	return sqlerr.New(sqlerr.InvalidObjectDefinition, "sink %q would write to %s, which its own source %q reads", sink.Name, place, source.Name).WithHint("%s", hint)
}

var globLiteral = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// checkDestinationIsFree fails if one of those sinks that a catalog has writes where a new one would.
func checkDestinationIsFree(s *sink, others []*sink, cat *catalog.Catalog) error {
	destination := s.destination()
	for _, other := range others {
		if destination != "" && other.def.Kind == s.def.Kind && other.destination() == destination && cat.ByID(other.object.ID) != nil {
			return sqlerr.New(sqlerr.ObjectInUse, "sink %q already writes to %s", other.def.Name, destination).WithHint("Choose another destination, or drop that sink.")
		}
	}
	return nil
}

func (s *sink) destination() string {
	if locator, ok := s.kind.(sinks.Locator); ok {
		return locator.Destination(s.def)
	}
	return s.def.Address
}

func (e *Engine) inDataDirectory(path string) bool {
	if path = strings.TrimPrefix(path, "file://"); strings.Contains(path, "://") {
		return false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.options.BaseDir, path)
	}
	dir, err := filepath.Abs(e.options.DataDir)
	if err == nil {
		path, err = filepath.Rel(dir, path)
	}
	return e.options.DataDir != "" && err == nil && filepath.IsLocal(path)
}
