package plan

// Await gives each row of its input, and then the result of its request, once the relation Results has that.
// A row whose request is NULL has a NULL result at once.
type Await struct {
	Schema
	Input Node
	// Request is a column of text.
	Request int
	// Results is an input with the columns below, and the first for its key. It retracts only failures.
	Results ID
}

// The columns of an Await's results.
const (
	// ResultKey is a bytea: the SHA-256 of a request.
	ResultKey = iota
	ResultValue
	// ResultFailure is text that is not empty, and NULL unless the request has no result.
	ResultFailure
)

// Inputs implements Node.
func (n *Await) Inputs() []Node { return []Node{n.Input} }
