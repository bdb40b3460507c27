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
	// draws is set while a write is being computed.
	draws *draws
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

// draws has the results of a write's calls, so that computing it again gives
// the rows the numbers that the client, or a later statement, has seen.
type draws struct{ byCall map[drawKind]*drawList }

type drawKind struct {
	function string
	sequence catalog.ID
}

type drawList struct {
	values []int64
	taken  int
}

// rewound returns d, which may be nil, ready to be given again.
func (d *draws) rewound() *draws {
	if d == nil {
		return &draws{}
	}
	for _, list := range d.byCall {
		list.taken = 0
	}
	return d
}

// draw gives the next result of a kind of call, which is a fresh one once those of earlier computations have run out.
func (d *draws) draw(kind drawKind, fresh func() (int64, error)) (int64, error) {
	if d == nil {
		return fresh()
	}
	if d.byCall == nil {
		d.byCall = map[drawKind]*drawList{}
	}
	if d.byCall[kind] == nil {
		d.byCall[kind] = &drawList{}
	}
	list := d.byCall[kind]
	if list.taken == len(list.values) {
		value, err := fresh()
		if err != nil {
			return 0, err
		}
		list.values = append(list.values, value)
	}
	list.taken++
	return list.values[list.taken-1], nil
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

func (c *counting) Next(sequence *catalog.Object) (int64, error) {
	return c.draws.draw(drawKind{"nextval", sequence.ID}, func() (value int64, err error) {
		err = c.move("nextval", sequence, func(state *counter) (err error) {
			value, err = state.next(sequence)
			return err
		})
		if err == nil {
			c.last = sequence
			c.remember(sequence, value)
		}
		return value, err
	})
}

func (c *counting) Current(sequence *catalog.Object) (int64, error) {
	return c.draws.draw(drawKind{"currval", sequence.ID}, func() (int64, error) {
		value, defined := c.current[sequence.ID]
		if !defined {
			return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "currval of sequence %q is not yet defined in this session", sequence.Name)
		}
		return value, nil
	})
}

func (c *counting) Last() (int64, error) {
	return c.draws.draw(drawKind{function: "lastval"}, func() (int64, error) {
		if c.last == nil {
			return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
		}
		return c.current[c.last.ID], nil
	})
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
	_, err := c.draws.draw(drawKind{"setval", sequence.ID}, func() (int64, error) {
		return value, c.move("setval", sequence, func(state *counter) error {
			if *state = (counter{Value: value, Called: called}); called {
				c.remember(sequence, value)
			}
			return nil
		})
	})
	return err
}

func (c *counting) Pass(sequence *catalog.Object, value int64) error {
	return c.move("setval", sequence, func(state *counter) error {
		if value >= state.Value {
			*state = counter{Value: value, Called: true}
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
