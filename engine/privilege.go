package engine

import (
	"errors"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// authorize checks the commands that name an object. All else is checked by the planner.
func (x *execution) authorize(command ast.Command) error {
	var (
		kind ast.ObjectKind
		name *ast.Name
		// enough has the privileges, any of which serves as well as owning the object.
		enough catalog.Privileges
	)
	switch c := command.(type) {
	case *ast.AlterConnector:
		kind, name = c.Kind, &c.Name
	case *ast.Refresh:
		kind, name = "materialized view", &c.Name
	case *ast.Sync:
		kind, name, enough = "source", c.Name, catalog.Select
	case *ast.ShowCreate:
		// A connector's statement has its address.
		if kind, name = c.Kind, &c.Name; kind != "source" && kind != "secret" {
			enough = catalog.Kind(kind).Privileges()
		}
	}
	if name == nil {
		return nil
	}
	cat := x.currentCatalog()
	switch object, err := x.find(cat, kind, *name); {
	case err != nil || cat.Owns(x.userID(), object):
		return err
	case enough == 0:
		return cat.CheckOwner(x.userID(), object)
	default:
		return cat.Check(catalog.Need{Role: x.userID(), Object: object.ID, Privileges: enough})
	}
}

// checkNotRevoked keeps an open transaction, which plans in the catalog of its
// snapshot, from using what has been taken away since.
func (x *execution) checkNotRevoked() error {
	if x.transaction == nil || x.transaction.snapshot == nil {
		return nil
	}
	then, now := catalogOf(x.transaction.snapshot), x.engine.catalog.Load()
	if _, controls := x.Statement.(*ast.Transaction); controls || then == now {
		return nil
	}
	needs := x.needs
	if x.call != nil {
		needs = x.call.target.needs
	}
	for _, need := range needs {
		if err := now.Check(need); err != nil && then.Check(need) == nil {
			return err
		}
	}
	if demoted(x.userID(), then, now) || demoted(x.sessionUser.ID, then, now) || demoted(x.loggedIn.ID, then, now) {
		return errConflict.WithDetail("The role has lost a membership or an attribute since this transaction began.")
	}
	return nil
}

// demoted reports whether a role has lost a membership, or an attribute that gives privileges.
func demoted(role catalog.ID, then, now *catalog.Catalog) bool {
	held := now.RolesOf(role, false)
	return slices.ContainsFunc(then.RolesOf(role, false), func(id catalog.ID) bool {
		if !slices.Contains(held, id) {
			return true
		}
		was, is := then.ByID(id).Role, now.ByID(id).Role
		return was.Superuser && !is.Superuser || was.CreateRole && !is.CreateRole || was.Inherit && !is.Inherit
	})
}

// concerns reports whether a connector is, or feeds, something that the role owns or may read.
func (s *Session) concerns(c *connector) bool {
	cat, role := s.engine.catalog.Load(), s.userID()
	if cat.IsSuperuser(role) {
		return true
	}
	object := cat.ByID(c.object.ID)
	return object != nil && slices.ContainsFunc(cat.Downstream(object), func(o *catalog.Object) bool {
		return cat.Owns(role, o) || cat.Allows(role, o, catalog.Select)
	})
}

// concealRows keeps the error of a row from showing its values, unless the role may
// read every table and source that they can come from. A view may hide them.
func (x *execution) concealRows(err error) error {
	failed, inView := errors.AsType[*dataflow.ViewError](err)
	if !inView && dataFailure(err) == "" {
		return err
	}
	cat := x.currentCatalog()
	hidden := slices.ContainsFunc(slices.Concat(x.reads.written, idsOf(x.reads.inputs)), func(id catalog.ID) bool {
		return cat.ByID(id) != nil && !cat.Allows(x.userID(), cat.ByID(id), catalog.Select)
	})
	switch {
	case !hidden:
		return err
	case inView:
		return &dataflow.ViewError{View: failed.View, Err: failed.Err.WithDetail("")}
	}
	return sqlerr.From(err).WithDetail("")
}

// permit is the privileges that something long-lived needs in order to go on.
type permit struct{ checked *catalog.Catalog }

// renew checks needs once for each catalog. Called after changes have been read,
// it sees any REVOKE that came before them.
func (p *permit) renew(e *Engine, needs func(*catalog.Catalog) []catalog.Need) error {
	cat := e.catalog.Load()
	if cat == p.checked {
		return nil
	}
	err := cat.Check(needs(cat)...)
	if err == nil {
		p.checked = cat
	}
	return err
}

func (s *subscription) checkPermit() error {
	return s.permit.renew(s.engine, func(*catalog.Catalog) []catalog.Need { return s.Needs })
}

func (d *delivery) checkPermit() error {
	return d.permit.renew(d.engine, func(cat *catalog.Catalog) []catalog.Need {
		if sink := cat.ByID(d.object.ID); sink != nil {
			return cat.NeedsOf(sink)
		}
		return nil
	})
}

// followAccess, in the sequencer, has followers check their permits in a catalog
// that has just been published, restarts the connectors whose secrets have changed, and keeps the services in step.
func (e *Engine) followAccess(before, now *catalog.Catalog) {
	if before == nil || before == now {
		return
	}
	changed, _ := now.Since(before)
	for _, object := range changed {
		if old := before.ByID(object.ID); old != nil && old.Secret != object.Secret {
			e.restartUsersOf(now, object)
		}
	}
	e.followServices(before, now)
	for _, log := range e.sequencer.logs {
		log.mutex.Lock()
		log.wake()
		log.mutex.Unlock()
	}
}
