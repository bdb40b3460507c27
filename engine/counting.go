package engine

import (
	"cmp"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// counting is one session's use of sequences. It implements planner.Sequences.
type counting struct {
	session *Session
	// current has the value that each sequence last gave, and last the sequence that last gave one.
	current map[catalog.ID]int64
	last    *catalog.Object
	// moves is the engine's count as of the session's latest move of a counter.
	moves uint64
	// private has the counters of the sequences that the session has created or restarted, until it commits.
	private map[catalog.ID]*counter
}

// restart gives a sequence a private counter, whose next value is the given one.
func (c *counting) restart(sequence catalog.ID, next int64) {
	if c.private == nil {
		c.private = map[catalog.ID]*counter{}
	}
	private, before := c.private, c.private[sequence]
	private[sequence] = &counter{Value: next}
	c.session.onRollback(func() {
		if private[sequence] = before; before == nil {
			delete(private, sequence)
		}
	})
}

// checkPrivate fails if others have drawn from a sequence since ALTER restarted it and the session drew too.
func (c *counting) checkPrivate() error {
	for id, own := range c.private {
		if shared := c.session.engine.sequences.peek(id); own.Called && own.replaces != nil && shared != nil && *shared != *own.replaces {
			return errConflict.WithDetail("A sequence that this transaction has restarted has been used since.")
		}
	}
	return nil
}

// move changes the counter of a sequence.
func (c *counting) move(function string, sequence *catalog.Object, change func(*counter) error) error {
	if c.session.readOnly() {
		return c.session.checkWritable(function + "()")
	}
	if private := c.private[sequence.ID]; private != nil {
		return change(private)
	}
	s := &c.session.engine.sequences
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.counters[sequence.ID] == nil {
		return droppedError(sequence)
	}
	s.moves++
	s.unsaved[sequence.ID], c.moves = true, s.moves
	return change(s.counters[sequence.ID])
}

func (c *counting) remember(sequence *catalog.Object, value int64) {
	if c.current == nil {
		c.current = map[catalog.ID]int64{}
	}
	c.current[sequence.ID] = value
}

func (c *counting) Next(sequence *catalog.Object) (value int64, err error) {
	err = c.move("nextval", sequence, func(state *counter) (err error) {
		value, err = state.next(sequence)
		return err
	})
	if err == nil {
		c.last = sequence
		c.remember(sequence, value)
	}
	return value, err
}

func (c *counting) Current(sequence *catalog.Object) (int64, error) {
	value, defined := c.current[sequence.ID]
	if !defined {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "currval of sequence %q is not yet defined in this session", sequence.Name)
	}
	return value, nil
}

func (c *counting) Last() (int64, error) {
	if c.last == nil {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return c.current[c.last.ID], nil
}

func (c *counting) State(sequence *catalog.Object) (value int64, called bool, err error) {
	s := &c.session.engine.sequences
	s.mutex.Lock()
	defer s.mutex.Unlock()
	state := cmp.Or(c.private[sequence.ID], s.counters[sequence.ID])
	if state == nil {
		return 0, false, droppedError(sequence)
	}
	return state.Value, state.Called, nil
}

func (c *counting) Set(sequence *catalog.Object, value int64, called bool) error {
	if rule := sequence.Counting; value < rule.Min || value > rule.Max {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence %q (%d..%d)", value, sequence.Name, rule.Min, rule.Max)
	}
	return c.move("setval", sequence, func(state *counter) error {
		if state.Value, state.Called = value, called; called {
			c.remember(sequence, value)
		}
		return nil
	})
}

func (c *counting) Pass(sequence *catalog.Object, value int64) error {
	return c.move("setval", sequence, func(state *counter) error {
		if value >= state.Value {
			state.Value, state.Called = value, true
		}
		return nil
	})
}

// awaitSaved returns once the session's moves of counters are on disk.
func (c *counting) awaitSaved() error {
	e := c.session.engine
	if e.sequences.saved.Load() >= c.moves {
		return nil
	}
	return e.submit(e.ctx, func(ep *epoch) error {
		ep.used = ep.used || e.sequences.saved.Load() < c.moves
		return nil
	})
}
