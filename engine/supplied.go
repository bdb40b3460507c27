package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sinks"
	sinkregistry "github.com/freshet-db/freshet/sinks/registry"
	"github.com/freshet-db/freshet/sources"
	sourceregistry "github.com/freshet-db/freshet/sources/registry"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Supplied is what a program adds to the one database that it opens. Recovery
// needs all that its definitions use.
type Supplied struct {
	Functions []Function
	// Sources and Sinks are by kind, in lower case.
	Sources map[string]sources.Connector
	Sinks   map[string]sinks.Connector
}

// Function is a supplied scalar function.
type Function = functions.Supplied

// BatchClient is a Client that gives COPY FROM its rows as columns, with nothing to decode.
type BatchClient interface {
	Client
	// CopyBatches lends batches of the given fields to add, which names the row that it fails on.
	CopyBatches(ctx context.Context, fields []types.Column, add func(*batch.Batch) (failedRow int, err error)) error
}

// check refuses built-in names, since a stored definition would then mean one
// thing with what is supplied and another without. A name that becomes built in
// after a release must be let through: a program may supply it, and then wins.
func (s Supplied) check() error {
	taken := func(what, name string) error {
		return sqlerr.New(sqlerr.DuplicateObject, "the %s %s is built in", what, name).WithHint("Choose another name.")
	}
	if i := slices.IndexFunc(s.Functions, func(f Function) bool { return planner.IsBuiltInFunction(f.Name) }); i >= 0 {
		return taken("function", s.Functions[i].Name)
	}
	for kind := range s.Sources {
		if _, err := sourceregistry.Find(kind, nil); err == nil {
			return taken("source kind", strings.ToUpper(kind))
		}
	}
	for kind := range s.Sinks {
		if _, err := sinkregistry.Find(kind, nil); err == nil {
			return taken("sink kind", strings.ToUpper(kind))
		}
	}
	return nil
}

func (s Supplied) kernels() (kernels []*functions.Function) {
	for _, f := range s.Functions {
		kernels = append(kernels, f.Function())
	}
	return kernels
}

// EndsTransaction reports whether a statement is COMMIT or ROLLBACK, other than to a savepoint.
func EndsTransaction(statement Statement) bool {
	command, ok := statement.(*ast.Transaction)
	return ok && (command.Action == ast.Commit || command.Action == ast.Rollback)
}
