package postgres

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var transactionActions = map[pg.TransactionStmtKind]ast.TransactionAction{
	pg.TransactionStmtKind_TRANS_STMT_BEGIN:       ast.Begin,
	pg.TransactionStmtKind_TRANS_STMT_START:       ast.Begin,
	pg.TransactionStmtKind_TRANS_STMT_COMMIT:      ast.Commit,
	pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:    ast.Rollback,
	pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:   ast.Savepoint,
	pg.TransactionStmtKind_TRANS_STMT_RELEASE:     ast.Release,
	pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO: ast.RollbackTo,
}

func (c *converter) transaction(s *pg.TransactionStmt, source ast.Source) ast.Statement {
	action, ok := transactionActions[s.Kind]
	c.refuseIf(!ok, nowhere, "a prepared transaction")
	return withModes(s.Options, &ast.Transaction{
		Source: source, Action: action, Savepoint: s.SavepointName, Chain: s.Chain, Start: s.Kind == pg.TransactionStmtKind_TRANS_STMT_START,
	})
}

func (c *converter) setTransaction(s *pg.VariableSetStmt, source ast.Source) ast.Statement {
	if s.Name == "TRANSACTION SNAPSHOT" {
		c.refuse(nowhere, "SET TRANSACTION SNAPSHOT")
		return nil
	}
	return withModes(s.Args, &ast.Transaction{Source: source, Action: ast.TransactionAction("SET " + s.Name)})
}

func withModes(modes []*pg.Node, transaction *ast.Transaction) *ast.Transaction {
	for _, node := range modes {
		if mode := node.GetDefElem(); mode.Defname == "transaction_read_only" {
			transaction.ReadOnly = mode.Arg.GetAConst().GetIval().GetIval() != 0
			transaction.ReadWrite = !transaction.ReadOnly
		}
	}
	return transaction
}

func (c *converter) names(relations []*pg.Node) []ast.Name {
	return each(relations, func(node *pg.Node) ast.Name { return c.name(node.GetRangeVar()) })
}

func (c *converter) vacuum(s *pg.VacuumStmt, source ast.Source) ast.Statement {
	return &ast.Vacuum{Source: source, OnlyAnalyzes: !s.IsVacuumcmd, Tables: each(s.Rels, func(node *pg.Node) ast.Name {
		return c.name(node.GetVacuumRelation().Relation)
	})}
}

// storageOptions takes fillfactor, which leaves room for updates in place, as every row has.
func (c *converter) storageOptions(options []*pg.Node, statement string) {
	for _, node := range options {
		option := c.option(node)
		c.refuseIf(option.Name != "fillfactor", nowhere, statement+" … WITH ("+option.Name+")")
		if percent, _ := strconv.Atoi(option.Value); percent < 10 || percent > 100 {
			c.fail(nowhere, sqlerr.New(sqlerr.InvalidParameterValue, `value %s out of bounds for option "fillfactor"`, option.Value).
				WithDetail(`Valid values are between "10" and "100".`))
		}
	}
}
