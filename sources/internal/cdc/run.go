package cdc

import (
	"context"
	"errors"
	"slices"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// member is what is known of a source from one connection to the next.
type member struct {
	sources.Member
	// stale is why the source needs a snapshot whatever its position, or nil.
	stale error
}

// verdict is an error that concerns one source. It ends the source, or with reload has it take a snapshot.
type verdict struct {
	error
	member *member
	reload bool
}

func (v verdict) Unwrap() error { return v.error }

var errResync = errors.New("RESYNC asked for one")

// Run is a sources.Sharer's RunShared. It calls read for each connection, with a Group
// whose tables are all static or all streaming. The static ones go first, and then end.
func Run(ctx context.Context, all []sources.Member, read func(context.Context, *Group) error) error {
	var static, streaming []*member
	for _, m := range all {
		switch {
		case m.Settings.Static && !m.Resting:
			static = append(static, &member{Member: m, stale: errors.New("a static source is read anew in each run")})
		case m.Settings.Resync:
			streaming = append(streaming, &member{Member: m, stale: errResync})
		default:
			streaming = append(streaming, &member{Member: m})
		}
	}
	members := streaming
	if len(static) > 0 {
		members = static
	}
	err := retry(ctx, members, len(static) > 0, read)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if v, ok := errors.AsType[verdict](err); ok {
		v.member.End(v.error)
		return nil
	}
	for _, m := range static {
		m.End(err)
	}
	return err
}

func activeHosts(members []*member) (hosts []sources.Host) {
	for _, m := range members {
		if !m.Resting {
			hosts = append(hosts, m.Host)
		}
	}
	return hosts
}

func retry(ctx context.Context, members []*member, static bool, read func(context.Context, *Group) error) error {
	return sources.Retry(ctx, static, activeHosts(members), func(attempt *sources.Attempt) error {
		for {
			err := connect(ctx, members, &Group{Static: static, attempt: attempt}, read)
			p, postponed := errors.AsType[*postponement](err)
			if postponed {
				err = p.followOthers(ctx, members, read)
			}
			switch v, decided := errors.AsType[verdict](err); {
			case ctx.Err() != nil, decided && !v.reload, !decided && !postponed:
				return err
			case decided:
				v.member.stale = v.error
			}
			// A new look stands in for those that were under way.
			attempt.CaughtUp = attempt.Looking()
		}
	})
}

func connect(ctx context.Context, members []*member, g *Group, read func(context.Context, *Group) error) error {
	defer g.close()
	for _, m := range members {
		switch t, err := openTable(m); {
		case err != nil && !m.Resting:
			return verdict{error: err, member: m}
		case err != nil:
			return err
		case m.Resting, g.postponed.has(m):
			g.Resting = append(g.Resting, t)
		default:
			g.Tables = append(g.Tables, t)
		}
	}
	return read(ctx, g)
}

// Dial returns the first connection that a table's definition gives. They differ at most
// in their passwords, of which only some may have been changed yet.
func Dial[C any](g *Group, dial func(sources.Definition) (C, error)) (conn C, def sources.Definition, err error) {
	var tried [][2]string
	for _, t := range g.Tables {
		def = t.Definition
		if login := [2]string{def.Address, def.Options["password"]}; !slices.Contains(tried, login) {
			if conn, err = dial(def); err == nil {
				break
			}
			tried = append(tried, login)
		}
	}
	return conn, def, err
}

// Gap is the error of a source whose changes can no longer all be had.
func (t *Table) Gap(format string, args ...any) error {
	return t.Fail(sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, format, args...).
		WithHint("Changes may have been missed. ALTER SOURCE %s RESYNC takes a fresh snapshot and applies the difference.", t.Definition.Name))
}

// Fail returns an error, unless err is nil, that stops this source and lets the others go on.
func (t *Table) Fail(err error) error {
	if _, decided := errors.AsType[verdict](err); err == nil || decided {
		return err
	}
	return verdict{error: err, member: t.member}
}

// Reload returns an error that drops what is not committed, and connects again with this
// table in need of a snapshot. It is for changes that the stream does not spell out.
func (t *Table) Reload(cause error) error {
	return verdict{error: cause, member: t.member, reload: true}
}

// ReloadCause returns why the table needs a snapshot although it may have a position, or nil.
func (t *Table) ReloadCause() error { return t.stale }

// RunAlone is the Run of a sources.Sharer, for a member without an End.
func RunAlone(ctx context.Context, kind sources.Sharer, m sources.Member) (err error) {
	m.End = func(ended error) { err = ended }
	if shared := kind.RunShared(ctx, []sources.Member{m}); shared != nil {
		return shared
	}
	return err
}
