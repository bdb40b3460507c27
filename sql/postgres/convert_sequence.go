package postgres

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (c *converter) createSequence(s *pg.CreateSeqStmt, source ast.Source) ast.Statement {
	return &ast.CreateSequence{
		Create:  ast.Create{Source: source, Name: c.name(s.Sequence), IfNotExists: s.IfNotExists},
		Options: c.sequenceOptions(s.Options),
	}
}

func (c *converter) alterSequence(s *pg.AlterSeqStmt, source ast.Source) ast.Statement {
	change := &ast.AlterSequence{Options: c.sequenceOptions(s.Options)}
	return &ast.Alter{Source: source, Kind: "sequence", Name: c.name(s.Sequence), IfExists: s.MissingOk, Changes: []ast.Change{change}}
}

func (c *converter) sequenceOptions(nodes []*pg.Node) (options ast.SequenceOptions) {
	seen := map[string]bool{}
	for _, node := range nodes {
		element := node.GetDefElem()
		if seen[element.Defname] {
			c.fail(element.Location, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options"))
		}
		switch seen[element.Defname] = true; element.Defname {
		case "as":
			options.Type = new(c.typeName(element.Arg.GetTypeName()))
		case "start":
			options.Start = c.bigint(node)
		case "increment":
			options.Increment = c.bigint(node)
		case "minvalue":
			options.Min, options.NoMin = c.bigint(node), element.Arg == nil
		case "maxvalue":
			options.Max, options.NoMax = c.bigint(node), element.Arg == nil
		case "cache":
			options.Cache = c.bigint(node)
		case "restart":
			options.RestartAt, options.Restart = c.bigint(node), true
		case "cycle":
			options.Cycle = new(element.Arg.GetBoolean().GetBoolval())
		case "owned_by":
			options.OwnedBy = c.owner(element)
		case "sequence_name":
			options.Name = c.dottedName(element.Arg.GetList().GetItems())
		default:
			c.refuse(element.Location, "the sequence option "+element.Defname)
		}
	}
	return options
}

// bigint returns the value of an option, or nil if it has none.
func (c *converter) bigint(node *pg.Node) *int64 {
	option := c.option(node)
	if option.Bare {
		return nil
	}
	value, err := strconv.ParseInt(option.Value, 10, 64)
	if err != nil {
		c.fail(node.GetDefElem().Location, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type bigint`, option.Value))
	}
	return &value
}

func (c *converter) owner(element *pg.DefElem) *ast.ColumnRef {
	parts := element.Arg.GetList().GetItems()
	last := len(parts) - 1
	owner := &ast.ColumnRef{At: c.at(element.Location), Name: stringOf(parts[last])}
	if last > 0 {
		owner.Schema, owner.Table = c.qualified(parts[:last], element.Location)
	} else if owner.Name != "none" {
		c.fail(element.Location, sqlerr.New(sqlerr.SyntaxError, "invalid OWNED BY option").WithHint("Specify OWNED BY table.column or OWNED BY NONE."))
	}
	return owner
}
