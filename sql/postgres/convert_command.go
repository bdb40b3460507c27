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
		// SET TRANSACTION with one mode is another way to write one setting.
		mode := s.Args[0].GetDefElem()
		if mode == nil || len(s.Args) > 1 {
			c.refuse(nowhere, "SET "+s.Name+" with anything but one mode")
			return nil
		}
		set.Name, set.Value = mode.Defname, c.settingValue(mode.Arg)
		if s.Name == "SESSION CHARACTERISTICS" {
			set.Name = "default_" + set.Name
		}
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
	"sequences": "sequence", "schemas": "schema", "functions": "function", "types": "type",
}

func show(s *pg.VariableShowStmt, source ast.Source) ast.Statement {
	name := strings.ToLower(s.Name)
	if kind, ok := listable[name]; ok {
		return &ast.ShowObjects{Source: source, Kind: kind}
	}
	return &ast.Show{Source: source, Name: name}
}

var transactionActions = map[pg.TransactionStmtKind]ast.TransactionAction{
	pg.TransactionStmtKind_TRANS_STMT_BEGIN:    ast.Begin,
	pg.TransactionStmtKind_TRANS_STMT_START:    ast.Begin,
	pg.TransactionStmtKind_TRANS_STMT_COMMIT:   ast.Commit,
	pg.TransactionStmtKind_TRANS_STMT_ROLLBACK: ast.Rollback,
}

func (c *converter) transaction(s *pg.TransactionStmt, source ast.Source) ast.Statement {
	action, ok := transactionActions[s.Kind]
	c.refuseIf(s.SavepointName != "", nowhere, "SAVEPOINT")
	c.refuseIf(!ok, nowhere, "a prepared transaction")
	c.refuseIf(s.Chain, nowhere, "AND CHAIN")
	transaction := &ast.Transaction{Source: source, Action: action}
	// Every transaction is serializable, which satisfies any isolation level.
	for _, node := range s.Options {
		mode := node.GetDefElem()
		on := mode.Arg.GetAConst().GetIval().GetIval() != 0
		c.refuseIf(mode.Defname == "transaction_deferrable" && on, mode.Location, "DEFERRABLE")
		if mode.Defname == "transaction_read_only" {
			transaction.ReadOnly = on
		}
	}
	return transaction
}
