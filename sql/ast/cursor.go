package ast

// Declare is DECLARE name CURSOR FOR.
type Declare struct {
	Source
	Name         string
	Binary, Hold bool
	// Rows is a *Read or a *Subscribe.
	Rows Statement
}

// FetchFrom says how the Count of a Fetch is meant.
type FetchFrom int

// The ways to count.
const (
	// Forward takes the next Count rows, or earlier ones if it is negative.
	Forward FetchFrom = iota
	// Relative takes the one row that is Count rows on.
	Relative
	// Absolute takes row number Count, which is counted from the end if it is negative.
	Absolute
)

// Fetch is FETCH or MOVE.
type Fetch struct {
	Source
	Name string
	From FetchFrom
	// Count is the greatest int64 for ALL.
	Count   int64
	Move    bool
	Options []Option
}

// Close closes a cursor, or all of them if Name is empty.
type Close struct {
	Source
	Name string
}

func (*Declare) command() {}
func (*Fetch) command()   {}
func (*Close) command()   {}
