package engine

import (
	"cmp"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// identity is whom a session acts for.
type identity struct {
	// loggedIn is the role that logged in, sessionUser the same until SET SESSION
	// AUTHORIZATION, and role the one that SET ROLE chose, or nil.
	loggedIn, sessionUser, role *catalog.Object
	// counted says that the session counts against its role's CONNECTION LIMIT.
	counted bool
}

const noRole = "none"

var roleSettings = []setting{
	{name: "password_encryption", initial: "scram-sha-256", assign: only("scram-sha-256"), about: "How passwords are stored."},
	{name: "role", initial: noRole, outlastsReset: true, assign: assignRole, show: showRole, about: "The role that SET ROLE chose."},
}

// User returns the current role, whose privileges are checked.
func (s *Session) User() *catalog.Object { return s.latest(cmp.Or(s.role, s.sessionUser)) }

// SessionUser returns the role that logged in, or that SET SESSION AUTHORIZATION chose.
func (s *Session) SessionUser() *catalog.Object { return s.latest(s.sessionUser) }

// latest returns a role as it is now or, if it has been dropped, as it was.
func (s *Session) latest(role *catalog.Object) *catalog.Object {
	return cmp.Or(s.currentCatalog().ByID(role.ID), role)
}

func (s *Session) userID() catalog.ID { return cmp.Or(s.role, s.sessionUser).ID }

func (s *Session) roleNamed(name string) (*catalog.Object, error) {
	if role := s.currentCatalog().RoleNamed(name); role != nil {
		return role, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "role %q does not exist", name).WithHint("There is no such role.")
}

func showRole(s *Session) string {
	if s.role == nil {
		return noRole
	}
	return s.User().Name
}

func assignRole(s *Session, name string) (_ string, err error) {
	var role *catalog.Object
	if name != noRole {
		if role, err = s.roleNamed(name); err != nil {
			return "", err
		}
		if !s.currentCatalog().IsMember(s.sessionUser.ID, role.ID) {
			return "", sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set role %q", name)
		}
	}
	s.role, s.planning = role, s.planning+1
	return name, nil
}

// assignSessionUser takes an empty name for the role that logged in.
func assignSessionUser(s *Session, name string) (_ string, err error) {
	user := s.latest(s.loggedIn)
	if name != "" && name != user.Name {
		if user, err = s.roleNamed(name); err != nil {
			return "", err
		}
		if !s.currentCatalog().IsSuperuser(s.loggedIn.ID) {
			return "", sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set session authorization")
		}
	}
	if s.sessionUser, s.planning = user, s.planning+1; s.role != nil {
		err = s.setSetting("role", noRole, false)
	}
	return user.Name, err
}

// CheckSetting returns the error that a new session would meet in setting a value.
func (s *Session) CheckSetting(name, value string) error {
	_, err := s.engine.NewSession(map[string]string{name: value})
	return err
}
