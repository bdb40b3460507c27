package planner

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (d *definer) createEnum(s *ast.CreateEnum) {
	const maxLabel = 63
	for i, label := range s.Labels {
		if len(label) > maxLabel {
			d.Fail(0, sqlerr.New(sqlerr.InvalidName, `invalid enum label "%s"`, label).WithDetail("Labels must be %d bytes or less.", maxLabel))
		} else if slices.Contains(s.Labels[:i], label) {
			d.Failf(0, sqlerr.UniqueViolation, `enum label "%s" is given more than once`, label)
		}
	}
	if enum := d.create(s.Create, catalog.Type, nil).Object; d.addNamed(s.Create, enum) {
		d.stale = append(d.stale, enum.ID)
	}
}

// enumType returns the Bound of a type.
func enumType(object *catalog.Object) types.Type {
	return types.EnumOf(uint32(object.ID), object.Name, object.Statement.(*ast.CreateEnum).Labels)
}
