package engine

import (
	"context"
	"slices"
	"strconv"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// EpochSubscription is a subscription for a client that takes whole epochs. Its
// columns are _time, _progress, _diff or _op, and then the relation's own.
type EpochSubscription struct {
	*Prepared
	// Snapshot says that the rows before the first progress row are all that the relation has.
	Snapshot bool
	// Resumable says that the relation keeps its changes, as a query does not.
	Resumable bool
}

// PrepareEpochs plans a SUBSCRIBE, or one to a query, with progress rows whatever it
// says. A time to resume after, if there is one, replaces its snapshot or its own AFTER.
func (s *Session) PrepareEpochs(ctx context.Context, statement Statement, after *int64) (EpochSubscription, error) {
	var subscribe ast.Subscribe
	switch statement := statement.(type) {
	case *ast.Subscribe:
		subscribe = *statement
	case *ast.Read:
		subscribe = ast.Subscribe{Source: statement.Source, From: ast.Collection{Query: statement.Query}}
	default:
		return EpochSubscription{}, sqlerr.New(sqlerr.WrongObjectType, "only a query or a SUBSCRIBE can be followed")
	}
	subscribe.Options = slices.DeleteFunc(slices.Clone(subscribe.Options), func(option ast.Option) bool {
		return option.Name == "progress" || option.Name == "snapshot" && after != nil
	})
	subscribe.Options = append(subscribe.Options, ast.Option{Identifier: ast.Identifier{Name: "progress"}, Bare: true})
	if after != nil {
		subscribe.After = &ast.Literal{Kind: ast.NumberLiteral, Text: strconv.FormatInt(*after, 10)}
	}
	prepared, err := s.Prepare(ctx, &subscribe, nil)
	if err != nil {
		return EpochSubscription{}, err
	}
	planned := prepared.planned.(*planner.Subscribe)
	return EpochSubscription{prepared, planned.Snapshot, planned.Relation != nil}, nil
}
