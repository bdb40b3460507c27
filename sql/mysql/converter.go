package mysql

import (
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxDepth bounds the nesting of a statement.
const maxDepth = 1000

// converter turns the grammar's tree of one statement into ours. It keeps the
// first error and goes on, so its results mean nothing once err is set.
type converter struct {
	source ast.Source
	tokens tokens
	// start is the position of the statement, for nodes that have none.
	start ast.At
	// base is the offset in the whole text of what the grammar was given.
	base int
	// parameters has the number of the parameter at each offset from base.
	parameters map[int]int
	// rowAlias is what ON DUPLICATE KEY UPDATE calls the proposed row.
	rowAlias string
	block    block
	depth    int
	caveats  []*sqlerr.Error
	err      *sqlerr.Error
}

func (c *converter) at(node my.Node) ast.At {
	if offset := node.OriginTextPosition(); offset > 0 {
		return ast.At(c.base + offset + 1)
	}
	return c.start
}

func (c *converter) fail(at ast.At, err *sqlerr.Error) {
	if c.err == nil {
		c.err = err.At(at.Position())
	}
}

func (c *converter) refuse(at ast.At, construct string) {
	c.fail(at, sqlerr.Unsupported("%s", construct))
}

func (c *converter) refuseIf(present bool, at ast.At, construct string) {
	if present {
		c.refuse(at, construct)
	}
}

// enter counts a level of nesting until leave, and reports whether to go on.
func (c *converter) enter() bool {
	if c.depth++; c.depth > maxDepth {
		c.fail(c.start, sqlerr.New(sqlerr.StatementTooComplex, "statement is nested more than %d levels deep", maxDepth).
			WithHint("Use a flat list such as IN or VALUES, or split the statement with views."))
	}
	return c.err == nil
}

func (c *converter) leave() { c.depth-- }

// each converts every item of a list.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	result := make([]To, len(list))
	for i, item := range list {
		result[i] = convert(item)
	}
	return result
}

// lower gives a name as we keep it: MySQL's do not depend on case.
func lower(name my.CIStr) string { return name.L }

func columnName(column *my.ColumnName) string { return column.Name.L }

// mention returns where a name first appears, as the grammar places only expressions.
func (c *converter) mention(name string) ast.At {
	const searched = 2000
	for _, t := range c.tokens[:min(len(c.tokens), searched)] {
		if t.kind != stringToken && strings.EqualFold(strings.Trim(t.text, "`"), name) {
			return ast.At(t.start + 1)
		}
	}
	return c.start
}

func (c *converter) identifier(column *my.ColumnName) ast.Identifier {
	return ast.Identifier{At: c.mention(column.Name.O), Name: column.Name.L}
}

// name leaves out index hints, which change no answer.
func (c *converter) name(table *my.TableName) ast.Name {
	at := c.mention(table.Name.O)
	c.refuseIf(len(table.PartitionNames) > 0, at, "PARTITION")
	c.refuseIf(table.TableSample != nil, at, "TABLESAMPLE")
	c.refuseIf(table.AsOf != nil, at, "AS OF")
	return ast.Name{Schema: table.Schema.L, Name: table.Name.L, Position: at.Position()}
}
