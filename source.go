package freshet

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Definition is what CREATE SOURCE or CREATE SINK said.
type Definition struct {
	// Name is that of the source or sink when it was created.
	Name string
	// Address is the string after the kind, if any.
	Address string
	// Options are those of WITH, by their names in lower case, with secrets revealed.
	Options map[string]string

	_ struct{}
}

// Source is a kind of source, for CREATE SOURCE name [(columns)] FROM kind: see [NewSource] and [Options].
type Source struct{ connector sources.Connector }

// NewSource returns a kind of source whose rows are structs. Without a list of columns, a source has those of T.
//
// Poll commits what the upstream holds beyond the feed's position, and returns. It
// is called when the source starts, every poll_interval (by default a second), for SYNC,
// and after [Feed.Wake]. Reads wait for the first call. An error or a panic stalls the source until
// a later call succeeds. Calls for one source never overlap. Poll must return once ctx ends.
func NewSource[T any](poll func(ctx context.Context, feed *Feed[T]) error) Source {
	if poll == nil {
		return Source{}
	}
	return Source{goSource[T](poll)}
}

// goSource is a sources.Connector.
type goSource[T any] func(context.Context, *Feed[T]) error

func (goSource[T]) Resolve(_ context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	if def.Format != "" || def.Envelope != "" || len(def.Include) > 0 {
		return def, sqlerr.Unsupported("FORMAT, ENVELOPE or INCLUDE for a source written in Go")
	}
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		return def, err
	}
	if len(def.Columns) == 0 {
		for _, f := range fields {
			sqlType, ok := sqlTypeOf(f.goType)
			if !ok {
				return def, sqlerr.New(sqlerr.IndeterminateDatatype, "column %q has no SQL type for Go's %s", f.column, f.goType).WithHint("List the source's columns.")
			}
			def.Columns = append(def.Columns, types.Column{Name: f.column, Type: sqlType})
		}
	}
	if _, err := pollInterval(def); err != nil {
		return def, err
	}
	_, err = writerFor(reflect.TypeFor[T](), def.Columns, def.Defaults, def.Zone)
	return def, err
}

func pollInterval(def sources.Definition) (time.Duration, error) {
	r := options.Reader{Values: def.Options}
	interval := r.Duration("poll_interval", time.Second)
	return interval, r.Err
}

func (poll goSource[T]) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
	interval, err := pollInterval(def)
	if err != nil {
		return err
	}
	feed := &Feed[T]{
		definition: Definition{Name: def.Name, Address: def.Address, Options: maps.Clone(def.Options)},
		host:       host, columns: slices.Clone(def.Columns), wake: make(chan struct{}, 1),
	}
	for _, column := range def.Key {
		feed.columns[column].NotNull = true
	}
	if feed.write, err = writerFor(reflect.TypeFor[T](), def.Columns, def.Defaults, def.Zone); err != nil {
		return err
	}
	position, err := host.Get(positionKey)
	if err != nil {
		return err
	}
	for feed.position = string(position); ctx.Err() == nil; {
		caughtUp := host.Looking()
		feed.setPolling(true)
		err := callUser(def.Kind, func() error { return poll(ctx, feed) })
		if feed.setPolling(false); ctx.Err() != nil {
			break
		}
		if host.Stalled(err); err == nil {
			caughtUp()
		}
		if settings.Static {
			return err
		}
		select {
		case <-ctx.Done():
		case <-host.Wake():
		case <-feed.wake:
		case <-time.After(interval):
		}
	}
	return ctx.Err()
}
