package cdc

import (
	"context"
	"errors"
	"slices"

	"github.com/freshet-db/freshet/sources"
)

// postponement ends a connection so that the next one goes on without some tables.
type postponement struct {
	error
	members []*member
	awaited string
}

// Postpone returns an error that stalls some tables, and has the others followed meanwhile with these as
// resting ones. That lasts for one connection, which the connector is to end once Awaited is over.
// The tables have no rows yet: those that had would be out of step with the others.
func Postpone(tables []*Table, cause error, awaited string) error {
	p := &postponement{error: cause, awaited: awaited}
	for _, t := range tables {
		p.members = append(p.members, t.member)
	}
	return p
}

// Postpones reports whether an error is from Postpone.
func Postpones(err error) bool { return errors.As(err, new(*postponement)) }

// Awaited returns what was given to Postpone, or is empty if no table is postponed.
func (g *Group) Awaited() string {
	if g.postponed == nil {
		return ""
	}
	return g.postponed.awaited
}

func (p *postponement) has(m *member) bool { return p != nil && slices.Contains(p.members, m) }

// stall also answers whoever waits for a look at the tables.
func (p *postponement) stall() {
	for _, m := range p.members {
		m.Host.Looking()
		m.Host.Stalled(p.error)
	}
}

func (p *postponement) followOthers(ctx context.Context, members []*member, read func(context.Context, *Group) error) error {
	const once = true
	return sources.Retry(ctx, once, activeHosts(slices.DeleteFunc(slices.Clone(members), p.has)), func(attempt *sources.Attempt) error {
		return connect(ctx, members, &Group{attempt: attempt, postponed: p}, read)
	})
}
