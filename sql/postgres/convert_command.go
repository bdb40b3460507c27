package postgres

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
)

func (c *converter) set(s *pg.VariableSetStmt, source ast.Source) ast.Statement {
	set := &ast.Set{Source: source, Name: strings.ToLower(s.Name), Local: s.IsLocal}
	switch s.Kind {
	case pg.VariableSetKind_VAR_SET_VALUE:
		values := each(s.Args, c.settingValue)
		for i, value := range values {
			if set.Name == "search_path" {
				values[i] = ast.QuoteName(value)
			}
		}
		set.Value = strings.Join(values, ", ")
	case pg.VariableSetKind_VAR_SET_DEFAULT:
		set.Default = true
	case pg.VariableSetKind_VAR_RESET, pg.VariableSetKind_VAR_RESET_ALL:
		set.Default, set.Reset = true, true
	case pg.VariableSetKind_VAR_SET_MULTI:
		return c.setTransaction(s, source)
	default:
		c.refuse(nowhere, "SET … FROM CURRENT")
	}
	return set
}

func (c *converter) settingValue(node *pg.Node) string {
	if constant := node.GetAConst(); constant != nil {
		return c.literal(constant).Text
	}
	// The grammar has no other cast here than that of SET TIME ZONE INTERVAL.
	if cast := node.GetTypeCast(); cast.GetArg().GetAConst() != nil {
		text := c.literal(cast.Arg.GetAConst()).Text
		if _, err := strconv.ParseFloat(text, 64); err == nil && len(cast.TypeName.Typmods) > 0 {
			const hourAlone = 1 << 10
			unit := " minutes"
			if cast.TypeName.Typmods[0].GetAConst().GetIval().GetIval() == hourAlone {
				unit = " hours"
			}
			text += unit
		}
		return "interval '" + text + "'"
	}
	c.refuse(nowhere, "SET to an expression")
	return ""
}

// listable has the kinds whose SHOW the grammar takes for that of a setting.
var listable = map[string]ast.ObjectKind{
	"tables": "table", "views": "view", "indexes": "index", "sources": "source", "sinks": "sink",
	"sequences": "sequence", "schemas": "schema", "functions": "function", "types": "type", "secrets": "secret", "roles": "role",
}

func show(s *pg.VariableShowStmt, source ast.Source) ast.Statement {
	name := strings.ToLower(s.Name)
	if kind, ok := listable[name]; ok {
		return &ast.ShowObjects{Source: source, Kind: kind}
	}
	return &ast.Show{Source: source, Name: name}
}
