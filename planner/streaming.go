package planner

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// live plans what a subscription or sink follows. The reader names it in messages.
func (p *planner) live(from ast.Collection, reader string) Live {
	p.Maintain(reader)
	r := p.collection(from)
	if from.Query == nil && !p.failed() {
		if object := p.Object(from.Name); object.Stored() {
			columns := r.Describe()
			for i := range columns {
				columns[i].NotNull = object.Columns[i].NotNull
			}
			return Live{Relation: object, Columns: columns, Order: visibleOrder(r)}
		}
	}
	return Live{Plan: p.physical(r), Columns: r.Describe(), Order: visibleOrder(r)}
}

func (p *planner) collection(from ast.Collection) *bind.Relation {
	if from.Query != nil {
		return p.Nested(from.Query)
	}
	return p.All(from.Name)
}

// readsStatus binds a collection on the side, to see whether it reads a computed table of schema freshet.
func (p *planner) readsStatus(from ast.Collection) bool {
	options := p.options
	options.Parameters, options.ResolveFiles = slices.Clone(options.Parameters), nil
	probe := newPlanner(p.Plan.Catalog, options)
	probe.Values = p.Values
	probe.collection(from)
	return probe.ReadsStatus
}

func (p *planner) subscribe(s *ast.Subscribe) Statement {
	if name := s.Envelope.Name; (name == "upsert") != (s.Envelope.Key != nil) || name != "" && name != "upsert" && name != "diff" {
		p.Fail(s.Envelope.Position(), sqlerr.New(sqlerr.SyntaxError, "SUBSCRIBE cannot have this ENVELOPE").
			WithHint("Write ENVELOPE UPSERT (KEY (column, …)), or leave it out for diffs."))
	}
	p.Transient = true
	after, upTo := p.RowCount(s.After, "AFTER"), p.RowCount(s.UpTo, "UP TO")
	result := &Subscribe{Polled: p.readsStatus(s.From), Snapshot: after == nil}
	if result.Polled {
		r := p.collection(s.From)
		result.Live = Live{Plan: p.physical(r), Columns: r.Describe()}
	} else {
		result.Live = p.live(s.From, "a subscription")
	}
	result.After, result.UpTo = p.scalar(after), p.scalar(upTo)
	if result.Key = p.key(s.Envelope, result.Columns); s.From.Query == nil && !p.failed() {
		result.Label = p.Object(s.From.Name).Label()
	}
	result.DependsOn, result.Needs = p.Named(), p.Needs
	p.optionsByName(s.Options)
	for _, option := range s.Options {
		switch option.Name {
		case "snapshot":
			if result.Snapshot = p.flag(option); result.Snapshot && after != nil {
				p.Failf(option.Position(), sqlerr.InvalidParameterValue, "SUBSCRIBE with AFTER sends no snapshot")
			}
		case "progress":
			result.Progress = p.flag(option)
		default:
			p.unknownOption(option, "SUBSCRIBE", "snapshot", "progress")
		}
	}
	if after != nil && result.Polled {
		p.Fail(after.Position, sqlerr.New(sqlerr.WrongObjectType, "AFTER cannot be used with a system table that is computed when it is read").
			WithDetail("It keeps no past changes.").WithHint("Leave AFTER out to start with a snapshot."))
	} else if after != nil && result.Relation == nil {
		p.Fail(after.Position, sqlerr.New(sqlerr.WrongObjectType, "AFTER needs a table, source or materialized view").
			WithHint("Create a materialized view of the query, and subscribe to that."))
	}
	return result
}

// Result returns the columns that the client is sent, which end with the relation's own.
func (s *Subscribe) Result() []types.Column {
	columns := []types.Column{{Name: "_time", Type: types.Of(types.Int8)}}
	if s.Progress {
		columns = append(columns, types.Column{Name: "_progress", Type: types.Of(types.Bool)})
	}
	change := types.Column{Name: "_diff", Type: types.Of(types.Int8)}
	if s.Key != nil {
		change = types.Column{Name: "_op", Type: types.Of(types.Text)}
	}
	return append(append(columns, change), s.Columns...)
}

// connection leaves the options for the connector to check.
func (p *planner) connection(c ast.Connection) Connection {
	options, secrets := map[string]string{}, map[string]catalog.ID{}
	p.optionsByName(c.Options)
	for _, option := range c.Options {
		if name := option.Name; option.Secret != nil {
			secrets[name] = p.Secret(*option.Secret)
		} else if options[name] = option.Value; option.Bare {
			options[name] = "true"
		}
	}
	return Connection{Kind: c.Kind, Address: c.Address, Format: c.Format, Envelope: c.Envelope.Name, Options: options, Secrets: secrets}
}

// declared returns a source with its declared columns and key, and the DEFAULT of each column or nil.
func (p *planner) declared(s *ast.CreateSource) (Create, []*logical.Expr) {
	var columns []types.Column
	defaults := make([]*logical.Expr, len(s.Columns))
	for i, definition := range s.Columns {
		if columns = append(columns, p.column(definition)); definition.Default != nil {
			defaults[i] = p.Default(definition.Default, columns[i])
		}
		if definition.Generated != nil {
			p.Fail(definition.Position(), sqlerr.Unsupported("a generated column in a source").WithHint("Compute it in a view."))
		}
		if definition.Identity != nil {
			p.Fail(definition.Position(), sqlerr.Unsupported("a serial or identity column in a source"))
		}
	}
	create := p.create(s.Create, catalog.Source, columns)
	for _, constraint := range s.Constraints {
		if constraint.Kind != ast.PrimaryKey {
			p.Fail(constraint.Position(), sqlerr.Unsupported("a %s constraint on a source", constraint.Kind).WithHint("Only writes to a table can be refused."))
		}
		p.primaryKey(create.Object, constraint)
	}
	return create, defaults
}

func (p *planner) createSource(s *ast.CreateSource) Build {
	p.requireConnectors("create a source")
	p.Define("a source")
	connection := p.connection(s.Connection)
	create, defaults := p.declared(s)
	source := &CreateSource{Create: create, Connection: connection, Defaults: make([]*types.Value, len(defaults))}
	if len(s.Envelope.Key) > 0 {
		p.Fail(s.Envelope.Position(), sqlerr.Unsupported("KEY in the envelope of a source").WithHint("Declare a PRIMARY KEY in the column list."))
	}
	for i, e := range defaults {
		if e != nil {
			source.Defaults[i] = new(p.Constant(e, s.Columns[i].Position(), "a variable DEFAULT in a source"))
		}
	}
	for _, include := range s.Include {
		name := include.Column.Name
		if create.Object.Ordinal(name) >= 0 || slices.ContainsFunc(source.Include, func(other Include) bool { return other.Column == name }) {
			p.Fail(include.Column.Position(), sqlerr.New(sqlerr.DuplicateColumn, `column "%s" specified more than once`, name).
				WithHint("INCLUDE adds the column itself. Give it another name with AS."))
		}
		source.Include = append(source.Include, Include{Metadata: include.Metadata, Column: name})
	}
	return source
}

func (p *planner) createSink(s *ast.CreateSink) Build {
	p.requireConnectors("create a sink")
	sink := &CreateSink{Live: p.live(s.From, "a sink"), Connection: p.connection(s.Connection)}
	sink.Create = p.create(s.Create, catalog.Sink, sink.Columns)
	sink.Key, sink.Plan = p.key(s.Envelope, sink.Columns), p.withOutlet(sink.Plan, s.Envelope.Name)
	return sink
}

// key returns the positions of an envelope's KEY.
func (p *planner) key(envelope ast.Envelope, columns []types.Column) (key []int) {
	for _, column := range envelope.Key {
		named := func(c types.Column) bool { return c.Name == column.Name }
		switch ordinal := slices.IndexFunc(columns, named); {
		case ordinal < 0:
			p.Failf(column.Position(), sqlerr.UndefinedColumn, `column "%s" named in key does not exist`, column.Name)
		case slices.ContainsFunc(columns[ordinal+1:], named):
			p.Failf(column.Position(), sqlerr.AmbiguousColumn, `column "%s" named in key is ambiguous`, column.Name)
		case slices.Contains(key, ordinal):
			p.Failf(column.Position(), sqlerr.DuplicateColumn, `column "%s" appears twice in key`, column.Name)
		default:
			key = append(key, ordinal)
		}
	}
	return key
}
