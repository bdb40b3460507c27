package catalog

import (
	"slices"

	"github.com/freshet-db/freshet/sql/functions"
)

// Supplying returns a catalog that has, as will all its successors, the functions
// of the program that opened the database. Like built-in ones, they are not objects.
func (c *Catalog) Supplying(supplied []*functions.Function) *Catalog {
	next := *c
	next.supplied = supplied
	return &next
}

// Supplied returns the functions that were given to Supplying.
func (c *Catalog) Supplied() []*functions.Function { return c.supplied }

// SuppliedNamed returns the one of them with a name, or nil.
func (c *Catalog) SuppliedNamed(name string) *functions.Function {
	if i := slices.IndexFunc(c.supplied, func(f *functions.Function) bool { return f.Name == name }); i >= 0 {
		return c.supplied[i]
	}
	return nil
}
