package ast

// Read is a query used as a statement.
type Read struct {
	Source
	Query *Query
}

// Option is one option of a statement, with its value as typed, without quotes.
type Option struct {
	Identifier
	Value string
	// Bare is set if no value was given.
	Bare bool
	// Columns is a value that lists them. All of them are the Value "*".
	Columns []string
	// Secret, if set, holds the value.
	Secret *Name
}

// CopyFrom is COPY FROM STDIN.
type CopyFrom struct {
	Source
	Table   Name
	Columns []Identifier
	Options []Option
}

// CopyTo is COPY TO STDOUT.
type CopyTo struct {
	Source
	// Rows is a *Read or a *Subscribe.
	Rows Statement
	// Whole is set if Rows reads all of a relation because no columns were named.
	Whole   *Name
	Options []Option
}

// Collection is what a subscription or a sink follows: Query, or Name if Query
// is nil.
type Collection struct {
	Name  Name
	Query *Query
}

// Subscribe is SUBSCRIBE. After and UpTo may be nil.
type Subscribe struct {
	Source
	From        Collection
	Envelope    Envelope
	Options     []Option
	After, UpTo Expr
}

// Envelope is an ENVELOPE clause. Name is in lower case, or empty.
type Envelope struct {
	Identifier
	Key []Identifier
}

// Explain is EXPLAIN of a statement.
type Explain struct {
	Source
	Statement Statement
	Analyze   bool
}

// ExplainView is EXPLAIN [ANALYZE] MATERIALIZED VIEW.
type ExplainView struct {
	Source
	Name    Name
	Analyze bool
}

// CheckView is CHECK MATERIALIZED VIEW.
type CheckView struct {
	Source
	Name Name
}

// ExplainRow is EXPLAIN ROW. Its Condition may be nil.
type ExplainRow struct {
	Source
	Name      Name
	Condition Expr
}
