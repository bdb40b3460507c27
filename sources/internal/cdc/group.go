package cdc

import (
	"errors"

	"github.com/freshet-db/freshet/sources"
)

// Position is a place in a change stream, between two transactions. Its
// methods are given positions of the same upstream.
type Position interface {
	// Covers reports whether every transaction before other is before this one too.
	Covers(other Position) bool
	// Join returns the earliest position that covers both.
	Join(other Position) Position
	// String returns the form that is stored and shown.
	String() string
}

// Group is the sources of one upstream, for the life of one connection.
type Group struct {
	// Tables are read, and Resting are not: only their stored state is of use.
	Tables, Resting []*Table
	// Static says that the tables want a snapshot and no stream.
	Static bool

	attempt *sources.Attempt
	stream  Stream
	// postponed may be nil.
	postponed *postponement
	// reached is where the last whole transaction ended.
	reached Position
	// within is set from the start of a transaction to its end.
	within bool
	// held is the position of snapshots that the stream has not reached. Until it has, nothing
	// is committed: a table that is read anew would otherwise fall behind the rest.
	held Position
	// waiting says that whole transactions are not committed, and due that they
	// are to be at the next chance. With saveAll, every table's position then moves.
	waiting, due, saveAll bool
	looks                 []look
}

// look is a wait for all that the upstream held at some moment.
type look struct {
	head     Position
	caughtUp func()
}

// Connected says that the upstream can be read.
func (g *Group) Connected() { g.attempt.Connected() }

// Blocked stalls a streaming group until Connected. It is called again and again before Follow,
// for as long as the cause lasts, so that a SYNC learns of it too.
func (g *Group) Blocked(cause error) {
	select {
	case <-g.Tables[0].Host.Wake():
		g.attempt.CaughtUp = g.attempt.Looking()
	default:
	}
	for _, t := range g.Tables {
		t.Host.Stalled(cause)
	}
}

// Load has read give all the rows of a table as of a position, which is nil for a static one.
func (g *Group) Load(t *Table, at Position, read func(add func(Row) error) error) error {
	t.Start, g.held = at, at
	if err := t.beginSnapshot(); err != nil {
		return t.Fail(err)
	}
	if t.loaded && !g.Static && t.stale != nil && !errors.Is(t.stale, errResync) {
		t.Host.Log("source takes a fresh snapshot", t.stale)
	}
	if err := read(t.Insert); err != nil {
		return err
	}
	return t.Fail(t.flush())
}

// Finish commits the snapshots of a static group.
func (g *Group) Finish() error {
	if err := g.commit(); err != nil {
		return err
	}
	g.attempt.CaughtUp()
	return nil
}

// Begin says that an upstream transaction starts.
func (g *Group) Begin() { g.within = true }

// Reach says that every transaction before a position has been applied, and no
// part of a later one. The position may change once the next one has begun.
func (g *Group) Reach(position Position) error {
	g.reached, g.within, g.waiting = position, false, true
	if g.held != nil && position.Covers(g.held) {
		g.held, g.due = nil, true
	}
	if g.due {
		return g.settle()
	}
	return nil
}

// settle commits what can be and ends the looks that are over, or has the end of the transaction do so.
func (g *Group) settle() error {
	if g.within || g.held != nil {
		g.due = g.due || g.waiting || g.saveAll
		return nil
	}
	over := 0
	for over < len(g.looks) && g.reached.Covers(g.looks[over].head) {
		over++
	}
	g.saveAll = g.saveAll || over > 0
	if err := g.commit(); err != nil {
		return err
	}
	for _, l := range g.looks[:over] {
		l.caughtUp()
	}
	g.looks, g.waiting, g.due, g.saveAll = g.looks[over:], false, false, false
	return nil
}

// commit makes one epoch of the tables that were edited. The others have no
// changes up to here, so it is harmless that their stored positions lag.
func (g *Group) commit() error {
	var changes []sources.Change
	var saved []*Table
	var positions []string
	for _, t := range g.Tables {
		if t.change == nil && !g.saveAll {
			continue
		}
		position := ""
		if !g.Static {
			position = t.Start.Join(g.reached).String()
		}
		if t.change == nil && position == t.Stored {
			continue
		}
		if err := t.save(position); err != nil {
			return t.Fail(err)
		}
		changes, saved, positions = append(changes, t.change), append(saved, t), append(positions, position)
	}
	if len(changes) == 0 {
		return nil
	}
	if err := changes[0].Commit(changes[1:]...); err != nil {
		return err
	}
	for i, t := range saved {
		t.committed(positions[i])
	}
	if g.stream != nil {
		g.stream.Committed()
	}
	return nil
}

func (g *Group) close() {
	for _, t := range g.Tables {
		t.close()
	}
}
