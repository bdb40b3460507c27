package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// objectRecord is an object as the data directory holds it, in JSON. Its fields
// are those of catalog.Object, and then what only the engine knows. Recovery
// parses SQL again, and binds its names by Names.
type objectRecord struct {
	Kind catalog.Kind `json:"kind"`
	// Schema is absent from a record that has only what its SQL does not say: see upgrade.go.
	Schema *string `json:"schema,omitempty"`
	Name   string  `json:"name"`
	// SQL is empty for a part that the statement of its relation made, and where there is no statement.
	SQL         string                  `json:"sql,omitempty"`
	Dialect     ast.Dialect             `json:"dialect,omitempty"`
	Zone        string                  `json:"zone"`
	Names       []catalog.Binding       `json:"names,omitempty"`
	DependsOn   []catalog.ID            `json:"depends_on,omitempty"`
	Altered     []string                `json:"altered,omitempty"`
	Columns     []columnRecord          `json:"columns,omitempty"`
	Key         []int                   `json:"key,omitempty"`
	KeyName     string                  `json:"key_name,omitempty"`
	On          catalog.ID              `json:"on,omitempty"`
	Covers      []int                   `json:"covers,omitempty"`
	Expressions []int                   `json:"expressions,omitempty"`
	Unique      bool                    `json:"unique,omitempty"`
	Constrains  bool                    `json:"constrains,omitempty"`
	NotValid    bool                    `json:"not_valid,omitempty"`
	References  *catalog.References     `json:"references,omitempty"`
	Counting    *catalog.Counting       `json:"counting,omitempty"`
	Identity    ast.IdentityKind        `json:"identity,omitempty"`
	Counter     catalog.ID              `json:"counter,omitempty"`
	Comments    map[string]string       `json:"comments,omitempty"`
	KeyComment  string                  `json:"key_comment,omitempty"`
	Owner       catalog.ID              `json:"owner,omitempty"`
	Grants      []catalog.Grant         `json:"grants,omitzero"`
	Role        *catalog.RoleAttributes `json:"role,omitempty"`
	Secret      *catalog.SecretValue    `json:"secret,omitempty"`
	Service     *catalog.Service        `json:"service,omitempty"`

	// CreatedAt is also moved up when a view comes to mean something else.
	CreatedAt int64 `json:"created_at"`
	// FollowedAt is the epoch of the relation's first subscription, after which its changes are kept.
	FollowedAt int64 `json:"followed_at,omitempty"`
	// Explained is the plan of a materialized view as EXPLAIN shows it, which planning it again need not give.
	Explained []string `json:"explained,omitempty"`
	// Connector is set for a source or a sink.
	Connector *connectorRecord `json:"connector,omitempty"`
	// Only format 1 wrote the rest. Layouts has the columns that a table has had, oldest first.
	Layouts []layoutRecord `json:"layouts,omitempty"`
	// KeyedAt and NotNullAt are when ALTER last gave a table a primary key, and a
	// NOT NULL. Its rows from before need not keep to them.
	KeyedAt   int64 `json:"keyed_at,omitempty"`
	NotNullAt int64 `json:"not_null_at,omitempty"`
}

// layoutRecord is the columns of the changes that a table logged before an epoch.
type layoutRecord struct {
	Until   int64          `json:"until"`
	Columns []columnRecord `json:"columns"`
	// Sources has, for each column of the next layout, its position in this one or -1.
	Sources []int `json:"sources"`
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

// The first byte of the keys of an object's state.
const (
	// stateProgress alone is the key of the engine's sourceProgress, sinkProgress or counter.
	stateProgress = 0
	// stateConnector comes before each of the connector's own keys.
	stateConnector = 1
	// stateIdentity alone is the key of the database's identity.
	stateIdentity = 2
	// statePartCount alone, and statePart before a number, are for a source's large change: see source_state.go.
	statePartCount, statePart = 3, 4
	// stateReceipt comes before the name of a script, a zero and the key of one of its receipts.
	stateReceipt = 5
)

var progressKey = []byte{stateProgress}

// describe brings a record up to date with its object, which may be a part of the relation on.
func (r *objectRecord) describe(o, on *catalog.Object) {
	if r.SQL, r.Dialect = "", ""; o.Statement != nil && (on == nil || on.Statement != o.Statement) {
		r.SQL, r.Dialect = o.Statement.Text(), o.Statement.Dialect()
	}
	r.Owner, r.Grants, r.Role, r.Secret, r.Service, r.Explained = o.Owner, o.Grants, o.Role, o.Secret, o.Service, planner.Explained(o)
	// The columns of a source never change, and its record knows more of them.
	if o.Kind != catalog.Source || r.Connector == nil {
		r.Columns = columnRecords(o.Columns)
	}
	r.Kind, r.Schema, r.Name, r.Zone = o.Kind, &o.Schema, o.Name, o.Zone.String()
	r.Names, r.DependsOn, r.Altered, r.Key, r.KeyName = o.Names, o.DependsOn, o.Altered, o.Key, o.KeyName
	r.On, r.Covers, r.Expressions, r.Unique, r.Constrains, r.NotValid = o.On, o.Covers, o.Expressions, o.Unique, o.Constrains, o.NotValid
	r.References, r.Counting, r.Identity, r.Counter, r.Comments, r.KeyComment = o.References, o.Counting, o.Identity, o.Counter, o.Comments, o.KeyComment
}

// object is the inverse of describe, but for a Statement that is that of the object's relation.
func (r *objectRecord) object(id catalog.ID) (o *catalog.Object, err error) {
	o = &catalog.Object{
		ID: id, Kind: r.Kind, Name: r.Name, Names: r.Names, DependsOn: r.DependsOn, Altered: r.Altered, Key: r.Key, KeyName: r.KeyName,
		On: r.On, Covers: r.Covers, Expressions: r.Expressions, Unique: r.Unique, Constrains: r.Constrains, NotValid: r.NotValid,
		References: r.References, Counting: r.Counting, Identity: r.Identity, Counter: r.Counter, Comments: r.Comments, KeyComment: r.KeyComment,
		Owner: r.Owner, Grants: r.Grants, Role: r.Role, Secret: r.Secret, Service: r.Service,
	}
	if r.Schema != nil {
		o.Schema = *r.Schema
	}
	if o.Zone, err = types.LoadZone(r.Zone); err != nil {
		return nil, err
	}
	if o.Columns, err = columnsOf(r.Columns); err != nil || r.SQL == "" {
		return o, err
	}
	statements, err := ParseDialect(cmp.Or(r.Dialect, ast.Postgres), r.SQL)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 {
		return nil, fmt.Errorf("its definition is %d statements", len(statements))
	}
	o.Statement = statements[0]
	return o, nil
}

func columnRecords(columns []types.Column) (records []columnRecord) {
	for _, column := range columns {
		records = append(records, columnRecord{Name: column.Name, Type: column.Type.Encode(), NotNull: column.NotNull})
	}
	return records
}

func columnsOf(records []columnRecord) (columns []types.Column, err error) {
	for _, record := range records {
		column, err := record.column()
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return columns, nil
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

// loadProgress reads the engine's own state of a source, a sink or a sequence.
func (e *Engine) loadProgress(id catalog.ID, progress any) error {
	encoded, err := e.store.State(uint32(id), progressKey)
	if encoded == nil {
		return err
	}
	return json.Unmarshal(encoded, progress)
}

// identityKey is in the state of freshet.source_errors, which is never dropped.
var identityKey = []byte{stateIdentity}

// loadIdentity makes one up if there is none. It is stored with the first source.
func (e *Engine) loadIdentity() error {
	stored, err := e.store.State(uint32(sourceErrors.ID), identityKey)
	e.identity = cmp.Or(string(stored), fmt.Sprintf("%016x", rand.Uint64()))
	return err
}
