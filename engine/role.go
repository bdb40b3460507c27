package engine

import (
	"cmp"

	"github.com/freshet-db/freshet/sql/catalog"
)

// identity is whom a session acts for.
type identity struct {
	// sessionUser is the role that logged in, and role the one that SET ROLE chose, or nil.
	sessionUser, role *catalog.Object
}

// User returns the current role, whose privileges are checked.
func (s *Session) User() *catalog.Object { return s.latest(cmp.Or(s.role, s.sessionUser)) }

// SessionUser returns the role that logged in.
func (s *Session) SessionUser() *catalog.Object { return s.latest(s.sessionUser) }

// latest returns a role as it is now or, if it has been dropped, as it was.
func (s *Session) latest(role *catalog.Object) *catalog.Object {
	return cmp.Or(s.currentCatalog().ByID(role.ID), role)
}
