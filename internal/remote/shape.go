package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Shape is what JSON a SQL type is.
type Shape uint8

// The shapes.
const (
	Text    Shape = iota // a string
	Number               // a number, or a string for one that JSON's readers would round
	Boolean              // true or false
	Vector               // an array of numbers
	Other                // any value
)

var null = json.RawMessage("null")

// resultType is what a function is declared to return.
type resultType struct {
	shape      Shape
	dimensions int
}

// accept turns a valid JSON value, without space around it, into a result, or into a failure if it is of another type.
func (t resultType) accept(value json.RawMessage) reply {
	var expected string
	switch first := value[0]; {
	case first == 'n':
	case t.shape == Text && first != '"':
		expected = "a string"
	case t.shape == Number && first != '"' && first != '-' && (first < '0' || first > '9'):
		expected = "a number"
	case t.shape == Boolean && first != 't' && first != 'f':
		expected = "true or false"
	case t.shape == Vector:
		var numbers []float32
		// A null element would be read as 0.
		if json.Unmarshal(value, &numbers) != nil || len(numbers) == 0 || bytes.Contains(value, null) {
			expected = "an array of numbers"
		} else if t.dimensions != 0 && len(numbers) != t.dimensions {
			return reply{failure: fmt.Sprintf("expected %d dimensions, not %d", t.dimensions, len(numbers)),
				hint: fmt.Sprintf("Declare the result as vector(%d).", len(numbers))}
		}
	}
	if expected != "" {
		return reply{failure: "the answer is not " + expected, said: string(value), hint: "Declare the type that the service returns, or jsonb."}
	}
	return reply{result: value}
}
