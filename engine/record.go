package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// objectRecord is an object as the data directory holds it, in JSON. Recovery
// plans SQL again, and takes from here whatever was decided only once.
type objectRecord struct {
	Kind      catalog.Kind   `json:"kind"`
	Name      string         `json:"name"`
	SQL       string         `json:"sql"`
	Dialect   ast.Dialect    `json:"dialect,omitempty"`
	Zone      string         `json:"zone"`
	CreatedAt int64          `json:"created_at"`
	Columns   []columnRecord `json:"columns,omitempty"`
	// Connector is set for a source or a sink.
	Connector *connectorRecord `json:"connector,omitempty"`
}

type columnRecord struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Precision and Scale are set only if Type, which types.DecodeType reads, lacks them.
	Precision *int32 `json:"precision,omitempty"`
	Scale     int32  `json:"scale,omitempty"`
	NotNull   bool   `json:"not_null,omitempty"`
	// Metadata is what an INCLUDE column holds.
	Metadata string `json:"metadata,omitempty"`
}

// connectorRecord is a definition as its connector resolved it.
type connectorRecord struct {
	Kind     string            `json:"kind"`
	Address  string            `json:"address"`
	Format   string            `json:"format,omitempty"`
	Envelope string            `json:"envelope,omitempty"`
	Key      []int             `json:"key,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
}

// The first byte of the keys of a source's or sink's state.
const (
	// stateProgress alone is the key of the engine's sourceProgress or sinkProgress.
	stateProgress = 0
	// stateConnector comes before each of the connector's own keys.
	stateConnector = 1
)

var progressKey = []byte{stateProgress}

func newObjectRecord(object *catalog.Object) *objectRecord {
	record := &objectRecord{Kind: object.Kind, Name: object.Name, SQL: object.SQL, Zone: object.Zone.String()}
	for _, column := range object.Columns {
		stored := columnRecord{Name: column.Name, Type: column.Type.Encode(), NotNull: column.NotNull}
		record.Columns = append(record.Columns, stored)
	}
	return record
}

func (c columnRecord) column() (types.Column, error) {
	t, known := types.DecodeType(c.Type)
	if !known {
		return types.Column{}, fmt.Errorf("column %q has the unknown type %s", c.Name, c.Type)
	}
	column := types.Column{Name: c.Name, Type: t, NotNull: c.NotNull}
	if c.Precision != nil {
		column.Type.Limited, column.Type.Precision, column.Type.Scale = true, *c.Precision, c.Scale
	}
	return column, nil
}

func (r *objectRecord) setSource(def sources.Definition) {
	r.Connector = &connectorRecord{Kind: def.Kind, Address: def.Address, Format: def.Format, Envelope: def.Envelope, Key: def.Key, Options: def.Options}
	for i, include := range def.Include {
		r.Columns[len(def.Columns)+i].Metadata = include.Metadata
	}
}

func (r *objectRecord) source(defaults []*types.Value, zone *time.Location) (sources.Definition, error) {
	c := r.Connector
	def := sources.Definition{
		Name: r.Name, Kind: c.Kind, Address: c.Address, Format: c.Format, Envelope: c.Envelope,
		Defaults: defaults, Key: c.Key, Options: c.Options, Zone: zone,
	}
	for _, stored := range r.Columns {
		column, err := stored.column()
		if err != nil {
			return def, err
		}
		if stored.Metadata == "" {
			def.Columns = append(def.Columns, column)
		} else {
			def.Include = append(def.Include, sources.Include{Metadata: stored.Metadata, Column: column})
		}
	}
	return def, nil
}

func (r *objectRecord) setSink(def sinks.Definition) {
	r.Connector = &connectorRecord{Kind: def.Kind, Address: def.Address, Format: def.Format, Envelope: def.Envelope, Key: def.Key, Options: def.Options}
}

func (r *objectRecord) sink(object *catalog.Object) sinks.Definition {
	c := r.Connector
	return sinks.Definition{
		Name: r.Name, Kind: c.Kind, Address: c.Address, Format: c.Format, Envelope: c.Envelope,
		Key: c.Key, Columns: object.Columns, Options: c.Options, Zone: object.Zone,
	}
}

// encodeJSON encodes one of this package's records, which cannot fail.
func encodeJSON(record any) []byte {
	encoded, err := json.Marshal(record)
	if err != nil {
		panic(err)
	}
	return encoded
}

// loadProgress reads the engine's own state of a source or sink.
func (e *Engine) loadProgress(id catalog.ID, progress any) error {
	encoded, err := e.store.State(uint32(id), progressKey)
	if encoded == nil {
		return err
	}
	return json.Unmarshal(encoded, progress)
}
