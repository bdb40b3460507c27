package engine

import (
	"path/filepath"
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
)

// Existing returns the objects that have the name which a CREATE would give its own.
// Only functions may be several.
func (s *Session) Existing(namespace catalog.Namespace, name ast.Name) []*catalog.Object {
	cat := s.currentCatalog()
	if name.Schema == "" && !namespace.Global() {
		if i := slices.IndexFunc(s.searchPath, cat.HasSchema); i >= 0 {
			name.Schema = s.searchPath[i]
		}
	}
	return cat.Named(namespace, name.Schema, name.Name)
}

// IndexesOn returns the indexes of a relation, if it exists.
func (s *Session) IndexesOn(name ast.Name) []*catalog.Object {
	cat := s.currentCatalog()
	if relation := cat.Find(catalog.Relations, s.searchPath, name.Schema, name.Name); relation != nil {
		return cat.Indexes(relation.ID)
	}
	return nil
}

// connectionOf is empty for what is neither a source nor a sink.
func (e *Engine) connectionOf(id catalog.ID) (address string, options connectorOptions) {
	if s := e.source(id); s != nil {
		address, options = s.def.Address, s.currentOptions()
	} else if s := e.sink(id); s != nil {
		address, options = s.def.Address, s.currentOptions()
	}
	return address, options
}

// LocalPath returns the address of a source or a sink, if that is a path on this machine.
func (e *Engine) LocalPath(id catalog.ID) (path string, isLocal bool) {
	path, _ = e.connectionOf(id)
	return path, filepath.IsAbs(path)
}

// HasOtherCredentials reports whether a source or a sink differs from a connection in what its statement masks.
func (e *Engine) HasOtherCredentials(id catalog.ID, wanted ast.Connection) bool {
	address, options := e.connectionOf(id)
	if address != wanted.Address && credential.ConcealURLs(address) == credential.ConcealURLs(wanted.Address) {
		return true
	}
	return slices.ContainsFunc(wanted.Options, func(option ast.Option) bool {
		value, has := options.values[option.Name]
		return has && value != option.Value && credential.ConcealOption(option.Name, option.Value) != option.Value
	})
}
