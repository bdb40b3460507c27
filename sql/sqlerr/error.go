package sqlerr

import (
	"context"
	"errors"
	"fmt"
)

// Code is a five-character SQLSTATE.
type Code string

// Error is an error or a notice as PostgreSQL's protocol carries it.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where names the input being handled, such as a line of COPY data.
	Where string
	// Position is the 1-based byte offset in the query text, or 0 if unknown.
	Position int
	// About names what the error concerns, for programs to tell errors apart.
	About About
}

// About has the names that an error concerns. Any may be empty.
type About struct {
	Schema, Table, Column, Constraint string
	// Routine is PostgreSQL's function that reports the error, where drivers go by that.
	Routine string
}

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported refuses a construct by name.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

// From returns the Error in err's chain, or else wraps err in one.
func From(err error) *Error {
	var known *Error
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, context.Canceled):
		return New(QueryCanceled, "canceling statement due to user request")
	case errors.Is(err, context.DeadlineExceeded):
		return New(QueryCanceled, "canceling statement due to statement timeout")
	}
	return New(InternalError, "%v", err)
}

// Recovered turns the value of a recovered panic into an error.
func Recovered(value any) *Error {
	return New(InternalError, "internal error: %v", value).
		WithHint("This is a bug in Freshet. Please report it with the statement that caused it.")
}

// Guard calls work, and turns a panic into its error.
func Guard(work func() error) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = Recovered(recovered)
		}
	}()
	return work()
}

func (e *Error) Error() string { return e.Message }

// WithDetail returns a copy of e with the given detail.
func (e *Error) WithDetail(format string, args ...any) *Error {
	changed := *e
	changed.Detail = fmt.Sprintf(format, args...)
	return &changed
}

// WithHint returns a copy of e with the given hint.
func (e *Error) WithHint(format string, args ...any) *Error {
	changed := *e
	changed.Hint = fmt.Sprintf(format, args...)
	return &changed
}

// WithWhere returns a copy of e that names the input being handled.
func (e *Error) WithWhere(format string, args ...any) *Error {
	changed := *e
	changed.Where = fmt.Sprintf(format, args...)
	return &changed
}

// Concerning returns a copy of e that is about the given names.
func (e *Error) Concerning(about About) *Error {
	changed := *e
	changed.About = about
	return &changed
}

// At returns a copy of e at a 1-based byte offset, unless e has one already.
func (e *Error) At(position int) *Error {
	if e.Position != 0 {
		return e
	}
	changed := *e
	changed.Position = position
	return &changed
}

// FixedOption is the error of altering an option that a source or a sink keeps for life.
func FixedOption(name string) *Error {
	return New(ObjectNotInPrerequisiteState, "option %s cannot be changed", name).WithHint("Drop the source or sink, and create it again.")
}
