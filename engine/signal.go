package engine

import (
	"context"
	"math"
	"time"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func init() {
	registerEffect("pg_sleep", []types.Kind{types.Float8}, types.Void, func(x *execution, args []*types.Vector, row int32) (bool, error) {
		return true, x.sleep(args[0].Floats()[row])
	})
	for name, terminate := range map[string]bool{"pg_cancel_backend": false, "pg_terminate_backend": true} {
		registerEffect(name, []types.Kind{types.Int4}, types.Bool, func(x *execution, args []*types.Vector, row int32) (bool, error) {
			return x.signal(uint32(args[0].Words[row]), terminate)
		})
	}
}

// registerEffect adds a function that waits, or acts on sessions, and gives a boolean or nothing.
func registerEffect(name string, args []types.Kind, result types.Kind, call func(x *execution, args []*types.Vector, row int32) (bool, error)) {
	// A write may be computed in the sequencer, where nothing may wait.
	outsideQuery := sqlerr.Unsupported("%s() in anything but a query", name).WithHint("Call it with SELECT first.")
	kernel := func(c *functions.Call) {
		session, inQuery := c.Env.System.(*introspection)
		if inQuery {
			_, inQuery = session.x.planned.(*planner.Query)
		}
		for _, row := range c.Rows {
			done, err := false, error(outsideQuery)
			if inQuery {
				done, err = call(session.x, c.Args, row)
			}
			switch {
			case err != nil:
				c.Fail(row, err)
			case result == types.Void:
				c.Out.SetBytes(int(row), nil)
			case done:
				c.Out.Words[row] = 1
			default:
				c.Out.Words[row] = 0
			}
		}
	}
	functions.Register(&functions.Function{Name: name, Args: args, Result: result, Volatility: functions.Volatile, Interacts: true, Kernel: kernel})
}

func (x *execution) sleep(seconds float64) error {
	const longest = math.MaxInt64 / 2
	if !(seconds > 0) {
		return nil
	}
	select {
	case <-time.After(time.Duration(min(seconds*float64(time.Second), longest))):
		return nil
	case <-x.ctx.Done():
		return sqlerr.From(context.Cause(x.ctx))
	}
}

// ErrTerminated ends a session that pg_terminate_backend has named.
var ErrTerminated = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

// OnTerminate gives the session a way for others to end it, which must not wait.
func (s *Session) OnTerminate(terminate func()) {
	s.activity.mutex.Lock()
	defer s.activity.mutex.Unlock()
	s.activity.terminate = terminate
}

// signal cancels the statement of a session, or ends it, and reports whether there is one to signal.
func (x *execution) signal(id uint32, terminate bool) (bool, error) {
	l, cat, role := &x.engine.sessions, x.engine.catalog.Load(), x.userID()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for a := range l.all {
		if found, err := a.signal(id, terminate, cat, role); found || err != nil {
			return found, err
		}
	}
	x.notify(Warning, sqlerr.New(sqlerr.Warning, "PID %d is not that of a connection", id))
	return false, nil
}

func (a *activity) signal(id uint32, terminate bool, cat *catalog.Catalog, role catalog.ID) (bool, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	switch {
	case a.id != id || terminate && a.terminate == nil:
		return false, nil
	case !cat.IsSuperuser(role) && (cat.IsSuperuser(a.user.ID) || !cat.Inherits(role, a.user.ID)):
		return false, sqlerr.New(sqlerr.InsufficientPrivilege, "must be a superuser, or a member of the role whose session is signalled")
	case terminate:
		a.terminate()
	case a.cancel != nil:
		a.cancel(context.Canceled)
	}
	return true, nil
}
