package freshet

import (
	"context"
	"errors"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// These are for errors.Is.
var (
	// ErrClosed is the cause of whatever [DB.Close] cuts short, or comes after it.
	ErrClosed = errors.New("the database is closed")
	// ErrNoRows is what [QueryRow] returns for an empty result.
	ErrNoRows = errors.New("the query gave no rows")
	// ErrTxDone is what a transaction returns once it has ended.
	ErrTxDone = errors.New("the transaction has ended")
)

// Error is an error of the database, with the fields that PostgreSQL gives one.
// A Go function, source or sink may return one to choose its SQLSTATE.
type Error struct {
	// Code is the SQLSTATE, such as "23505".
	Code                  string
	Message, Detail, Hint string
	// Where names what was being handled, such as a row of [Append].
	Where string
	// Position is the 1-based byte offset in the SQL text, or 0.
	Position int
	// These name what the error concerns. Any may be empty.
	Schema, Table, Column, Constraint string

	cause error
}

func (e *Error) Error() string {
	text := e.Message
	if e.Where != "" {
		text = e.Where + ": " + text
	}
	return text + " (SQLSTATE " + e.Code + ")"
}

// Unwrap returns [ErrClosed] or the context's error, if that is the cause.
func (e *Error) Unwrap() error { return e.cause }

// publicError converts an error of the engine. It keeps nil.
func publicError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	from := sqlerr.From(err)
	e := &Error{
		Code: string(from.Code), Message: from.Message, Detail: from.Detail, Hint: from.Hint, Where: from.Where, Position: from.Position,
		Schema: from.About.Schema, Table: from.About.Table, Column: from.About.Column, Constraint: from.About.Constraint,
	}
	switch from.Code {
	case engine.ErrClosed.Code:
		e.Message, e.cause = ErrClosed.Error(), ErrClosed
	case sqlerr.QueryCanceled:
		e.cause = ctx.Err()
	}
	return e
}

const externalRoutineException sqlerr.Code = "38000"

// callUser runs the program's own code, and gives its error or panic the engine's form.
func callUser(name string, call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = sqlerr.New(externalRoutineException, "%s panicked: %v", name, value)
		}
	}()
	if err = call(); err == nil {
		return nil
	}
	if own, ok := errors.AsType[*Error](err); ok && len(own.Code) == len(externalRoutineException) {
		return &sqlerr.Error{Code: sqlerr.Code(own.Code), Message: own.Message, Detail: own.Detail, Hint: own.Hint, Where: own.Where}
	}
	return sqlerr.New(externalRoutineException, "%s: %v", name, err)
}
