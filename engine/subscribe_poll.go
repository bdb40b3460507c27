package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A poll is followed by a pause of pollInterval, or of pollRest times what it took.
const pollInterval, pollRest = 250 * time.Millisecond, 4

// poller follows a query of computed system tables, by running it again and sending the differences.
type poller struct {
	*subscription
	options planner.Options
	columns []types.Type
	// current is the plan in the latest catalog, which decides the rows that the role may see.
	current *Prepared
	// rows is the last result, and changes how it differs from the one before.
	rows, changes batch.Tally
}

func (s *subscription) poll() error {
	if s.reads.volatile || len(s.files) > 0 {
		return sqlerr.Unsupported("a volatile function or read_files in a subscription to a system table").WithDetail("Its query is run again and again.")
	}
	p := &poller{subscription: s, options: s.replanning(), columns: types.ColumnTypes(s.Subscribe.Columns)}
	p.rows.Memory, p.changes.Memory = s.engine.spills.NewAccount(), s.engine.spills.NewAccount()
	defer p.rows.Reset()
	defer p.changes.Reset()
	if s.Key != nil {
		s.keys = &keyCounts{columns: s.Key, rows: spill.Table{Memory: s.engine.spills.NewAccount()}}
	}
	defer s.list()()
	if err := p.start(); err != nil {
		return err
	}
	return p.follow()
}

func (p *poller) start() (err error) {
	if p.sent, err = p.look(); err != nil {
		return err
	}
	if p.upTo < p.sent {
		return p.endsBeforeStart().WithHint("Times are microseconds since 1970.")
	}
	if err = p.opened(); err == nil && p.Snapshot {
		err = emitOrdered(nil, p.columns, ordering{}, plan.NoLimit, p.send, func(emit func(*batch.Batch) error) error { return p.changes.Each(p.columns, emit) })
	}
	if err != nil {
		return err
	}
	return p.sendProgress(p.sent)
}

func (p *poller) send(b *batch.Batch) error { return p.sendRows(p.sent, b) }

func (p *poller) follow() error {
	for pause, reported := pollInterval, time.Now(); ; {
		p.status.delivered.Store(p.sent)
		if err := p.client.Flush(); err != nil || p.sent >= p.upTo {
			return err
		}
		due := make(chan struct{})
		timer := time.AfterFunc(pause, func() { close(due) })
		_, err := p.await(nil, due, nil)
		if timer.Stop(); err != nil {
			return err
		}
		began, before := time.Now(), p.subscription.rows
		at, err := p.look()
		pause = max(pollInterval, pollRest*time.Since(began))
		if p.sent = min(at, p.upTo); err == nil && at <= p.upTo {
			err = p.changes.Each(p.columns, p.send)
		}
		if err == nil && (p.subscription.rows > before || p.sent == p.upTo || time.Since(reported) >= progressInterval) {
			reported, err = time.Now(), p.sendProgress(p.sent)
		}
		if err != nil {
			return err
		}
	}
}

// look runs the query, and returns the time of its changes.
func (p *poller) look() (at int64, err error) {
	defer p.guardMemory()()
	snapshot := p.engine.graph.Snapshot()
	defer snapshot.Release()
	if err := p.planIn(catalogOf(snapshot)); err != nil {
		return 0, err
	}
	at = max(p.engine.now(), snapshot.Epoch(), p.sent+1)
	x := &execution{Session: p.Session, Prepared: p.current, ctx: p.ctx, cancel: p.cancel, client: p.client}
	x.env = &dataflow.Env{Env: functions.Env{Zone: p.options.Zone, Now: at + types.UnixEpochMicros, System: &introspection{x: x}}, Parameters: p.env.Parameters}
	p.changes.Reset()
	err = p.rows.Each(p.columns, func(b *batch.Batch) error {
		p.changes.Add(b.Negated())
		return nil
	})
	if p.rows.Reset(); err != nil {
		return 0, err
	}
	err = snapshot.Query(p.ctx, x.query(p.current.main), func(b *batch.Batch) error {
		p.rows.Add(b)
		p.changes.Add(b)
		return cmp.Or(p.rows.Memory.Err(), p.changes.Memory.Err())
	})
	if err == nil && p.keys != nil {
		err = p.changes.Each(p.columns, p.countChanges)
	}
	return at, err
}

func (p *poller) planIn(cat *catalog.Catalog) error {
	if p.current != nil && p.current.catalog == cat {
		return nil
	}
	planned, err := planner.Plan(cat, p.Statement, p.options)
	if cause, ok := errors.AsType[*sqlerr.Error](err); ok {
		return cause.WithWhere("planning the subscription again, after a definition")
	} else if err != nil {
		return err
	}
	statement := planned.Statement
	if copyTo, ok := statement.(*planner.CopyTo); ok {
		statement = copyTo.Rows
	}
	again := statement.(*planner.Subscribe)
	p.current = &Prepared{catalog: cat, main: livePlan(again.Live), reads: readSet{catalog: cat}}
	if p.current.reads.add(p.current.main); p.current.reads.volatile || !slices.Equal(types.ColumnTypes(again.Columns), p.columns) {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "what the subscription reads has been redefined").WithHint("Subscribe again.")
	}
	return nil
}
