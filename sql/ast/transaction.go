package ast

// TransactionAction is what a Transaction statement does.
type TransactionAction string

// The transaction actions, as messages name them.
const (
	Begin      TransactionAction = "BEGIN"
	Commit     TransactionAction = "COMMIT"
	Rollback   TransactionAction = "ROLLBACK"
	Savepoint  TransactionAction = "SAVEPOINT"
	Release    TransactionAction = "RELEASE SAVEPOINT"
	RollbackTo TransactionAction = "ROLLBACK TO SAVEPOINT"
	// SetModes is for the open transaction, and SetDefaultModes for those to come.
	SetModes        TransactionAction = "SET TRANSACTION"
	SetDefaultModes TransactionAction = "SET SESSION CHARACTERISTICS"
)

// Transaction is a statement that controls the transaction. Isolation levels and
// DEFERRABLE are left out, since every transaction keeps all of their promises.
type Transaction struct {
	Source
	Action    TransactionAction
	Savepoint string
	// At most one of ReadOnly and ReadWrite is set.
	ReadOnly, ReadWrite bool
	// Chain is AND CHAIN, and Start says that Begin was spelled START TRANSACTION.
	Chain, Start bool
}

// SetConstraints is SET CONSTRAINTS, of all of them if Names is empty.
type SetConstraints struct {
	Source
	Names    []Name
	Deferred bool
}

// Lock is LOCK TABLE, in any mode.
type Lock struct {
	Source
	Tables []Name
}

// Vacuum is VACUUM, or ANALYZE alone.
type Vacuum struct {
	Source
	OnlyAnalyzes bool
	Tables       []Name
}

func (*Transaction) command()    {}
func (*SetConstraints) command() {}
func (*Lock) command()           {}
func (*Vacuum) command()         {}
