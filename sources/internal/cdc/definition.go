package cdc

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Timeout returns how long the upstream may leave a question unanswered.
func Timeout(def sources.Definition) time.Duration {
	return (&options.Reader{Values: def.Options}).Duration("timeout", time.Minute)
}

// CheckOptions checks the options that all these sources have, and refuses any but those and own.
func CheckOptions(def sources.Definition, own ...string) *options.Reader {
	r := &options.Reader{Values: def.Options}
	r.Only("a "+strings.ToUpper(def.Kind)+" source", slices.Concat(sources.SettingNames(), []string{"table", "password", "timeout"}, own)...)
	if r.Duration("timeout", time.Minute) < time.Second {
		r.Invalid("timeout", "a second or more")
	}
	if strings.EqualFold(def.Options["on_error"], string(sources.Hold)) {
		r.Invalid("on_error", "'quarantine' or 'stop'")
	}
	return r
}

// Prepare refuses the clauses that mean nothing for a table, and returns a definition whose options may be edited.
func Prepare(def sources.Definition) (sources.Definition, error) {
	clause := ""
	switch {
	case def.Format != "":
		clause = "FORMAT"
	case def.Envelope != "":
		clause = "ENVELOPE"
	case len(def.Include) > 0:
		clause = "INCLUDE"
	}
	if clause != "" {
		return def, sqlerr.Unsupported("%s on a %s source", clause, strings.ToUpper(def.Kind)).WithHint("Leave it out: the source has the table's rows, and follows their changes.")
	}
	own := map[string]string{}
	maps.Copy(own, def.Options)
	def.Options, def.Columns = own, slices.Clone(def.Columns)
	return def, nil
}

// Layout is what a source needs to know of its table.
type Layout struct {
	// Name is for messages.
	Name string
	// Columns have the types that would be inferred.
	Columns []types.Column
	// Keys are the sets of columns that are unique and not NULL after each change of a row, the best first.
	Keys [][]string
}

// Match returns, for each of a source's columns, the place of the upstream's that has its name, or else has it in another case.
func Match(def sources.Definition, table string, names []string) ([]int, error) {
	places := make([]int, len(def.Columns))
	for i, column := range def.Columns {
		if places[i] = slices.Index(names, column.Name); places[i] >= 0 {
			continue
		}
		alike := func(name string) bool { return strings.EqualFold(name, column.Name) }
		places[i] = slices.IndexFunc(names, alike)
		taken := places[i] >= 0 && slices.ContainsFunc(def.Columns, func(c types.Column) bool { return c.Name == names[places[i]] })
		if places[i] < 0 || taken || slices.ContainsFunc(names[places[i]+1:], alike) {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the upstream table %s has no column %q", table, column.Name).
				WithDetail("It has: %s.", strings.Join(names, ", ")).
				WithHint("Create the source without that column, or give the table the column and RESYNC the source.")
		}
	}
	return places, nil
}

// Names returns those of the columns.
func (l Layout) Names() []string {
	names := make([]string, len(l.Columns))
	for i, column := range l.Columns {
		names[i] = column.Name
	}
	return names
}

// Complete gives a new source the table's columns and key, where it declares none.
func (l Layout) Complete(def sources.Definition) (sources.Definition, error) {
	if len(def.Columns) == 0 {
		if def.Columns = slices.Clone(l.Columns); len(def.Columns) == 0 {
			return def, sqlerr.New(sqlerr.InvalidTableDefinition, "the upstream table %s has no columns to read", l.Name)
		}
	}
	places, err := Match(def, l.Name, l.Names())
	if err != nil || len(def.Key) > 0 || strings.EqualFold(def.Options["keep"], "none") {
		return def, err
	}
	for _, names := range l.Keys {
		var key []int
		for _, name := range names {
			if i := slices.Index(places, slices.Index(l.Names(), name)); i >= 0 && keepsApart(def.Columns[i].Type, l.Columns[places[i]].Type) {
				key = append(key, i)
			}
		}
		if len(key) == len(names) {
			def.Key = key
			break
		}
	}
	for _, i := range def.Key {
		def.Columns[i].NotNull = true
	}
	return def, nil
}

// Bind is Match, and checks that the source's key tells the table's rows apart. It also returns the upstream's names for that key.
func (l Layout) Bind(def sources.Definition) (places []int, key []string, err error) {
	if places, err = Match(def, l.Name, l.Names()); err != nil || len(def.Key) == 0 {
		return places, nil, err
	}
	for _, i := range def.Key {
		ours, theirs := def.Columns[i], l.Columns[places[i]]
		if key = append(key, theirs.Name); !keepsApart(ours.Type, theirs.Type) {
			return nil, nil, sqlerr.New(sqlerr.DatatypeMismatch, "the key column %q is %s, in which different values of the upstream's %s could become equal", ours.Name, ours.Type, theirs.Type).
				WithHint("Create the source with the upstream's type for it.")
		}
	}
	if !slices.ContainsFunc(l.Keys, func(unique []string) bool { return Within(unique, key) }) {
		return nil, nil, sqlerr.New(sqlerr.InvalidTableDefinition, "the source's key (%s) is not a key by which the upstream table %s can be followed", strings.Join(key, ", "), l.Name).
			WithHint("Create the source without PRIMARY KEY, and it takes the table's own.")
	}
	return places, key, nil
}

// Within reports whether all of some names are among others.
func Within(some, others []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(others, name) })
}

// keepsApart reports whether values that differ as one type still do, or else are rejected, when read as another.
func keepsApart(ours, theirs types.Type) bool {
	whole := theirs.Kind.IsInteger() || theirs.Kind == types.Numeric && theirs.Limited && theirs.Scale == 0
	switch {
	case ours == theirs, ours == theirs.Plain(), ours.Kind == types.Text, ours.Kind == types.Varchar:
		return true
	case ours.Kind == types.UUID:
		return theirs.Kind == types.Bytea
	}
	return whole && (ours.Kind.IsInteger() || ours.Kind == types.Numeric && ours.Scale >= 0)
}
