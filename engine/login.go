package engine

import (
	"cmp"
	"context"

	"github.com/xdg-go/scram"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Login is one attempt to log in as a user.
type Login struct {
	// Keys are what the client must prove that it knows the password of, or nil if
	// it need not. For a user who cannot log in so, no password matches them.
	Keys *scram.StoredCredentials

	engine *Engine
	name   string
	// role is nil if there is no such user.
	role *catalog.Object
}

// BeginLogin says how a client must prove who it is. A role without a password
// needs no proof only on loopback, and only while the built-in superuser has none.
func (e *Engine) BeginLogin(user string, loopback bool) *Login {
	cat := e.catalog.Load()
	l := &Login{engine: e, name: user, role: cat.RoleNamed(user)}
	var own catalog.RoleAttributes
	if l.role != nil {
		own = *l.role.Role
	}
	seed := firstVerifier(cat)
	// Until some role has a password, that a name is unknown is worth telling and not worth hiding.
	if loopback && (seed == "" || l.role != nil && own.Verifier == "" && !e.HasPassword()) {
		return l
	}
	decoy := credential.Decoy(seed, user)
	keys, ok := credential.ParseVerifier(own.Verifier)
	if !ok || own.ValidUntil != nil && *own.ValidUntil < e.now()+types.UnixEpochMicros {
		if keys.StoredKey, keys.ServerKey = decoy.StoredKey, decoy.ServerKey; !ok {
			keys = decoy
		}
	}
	l.Keys = &keys
	return l
}

// firstVerifier returns that of the oldest role with a password: something that
// clients do not know, and that outlasts a restart.
func firstVerifier(cat *catalog.Catalog) string {
	if verifier := cat.ByID(catalog.SuperuserID).Role.Verifier; verifier != "" {
		return verifier
	}
	for _, object := range cat.Objects() {
		if object.Role != nil && object.Role.Verifier != "" {
			return object.Role.Verifier
		}
	}
	return ""
}

// Accepts reports whether a password, sent as it is, is proof enough.
func (l *Login) Accepts(password string) bool {
	return l.Keys == nil || credential.Matches(*l.Keys, password)
}

// Start starts the session of a client that has given its proof. The given
// settings win over those of its role.
func (l *Login) Start(database string, settings map[string]string) (*Session, error) {
	e, cat := l.engine, l.engine.catalog.Load()
	role := cat.RoleNamed(l.name)
	switch {
	case role == nil || l.role == nil || role.ID != l.role.ID:
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q does not exist", l.name).WithHint("Connect as %s: psql -U %[1]s.", catalog.SuperuserName)
	case role.Role.Verifier != l.role.Role.Verifier:
		return nil, l.Failure()
	case !role.Role.Login:
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "role %q is not permitted to log in", l.name)
	case cmp.Or(database, l.name) != catalog.DatabaseName:
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", cmp.Or(database, l.name)).
			WithHint("The database is called %s: psql -d %[1]s.", catalog.DatabaseName)
	case !cat.Allows(role.ID, cat.ByID(catalog.DatabaseID), catalog.Connect):
		return nil, catalog.Denied(cat.ByID(catalog.DatabaseID)).WithDetail("User does not have CONNECT privilege.")
	}
	s, err := e.newSession(role, settings)
	if err != nil {
		return nil, err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if limit := role.Role.ConnectionLimit; limit != catalog.NoLimit && !role.Role.Superuser && e.logins[role.ID] >= limit {
		e.sessions.remove(s)
		return nil, sqlerr.New(sqlerr.TooManyConnections, "too many connections for role %q", l.name).WithDetail("Its CONNECTION LIMIT is %d.", limit)
	}
	if e.logins == nil {
		e.logins = map[catalog.ID]int{}
	}
	e.logins[role.ID]++
	s.counted = true
	return s, nil
}

// Failure is the one answer to a wrong, expired or missing password, and to an unknown user.
func (l *Login) Failure() *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", l.name)
}

func (s *Session) logOut() {
	if s.counted {
		s.engine.mutex.Lock()
		defer s.engine.mutex.Unlock()
		s.engine.logins[s.loggedIn.ID]--
		s.counted = false
	}
}

// HasPassword reports whether the built-in superuser has one.
func (e *Engine) HasPassword() bool {
	return e.catalog.Load().ByID(catalog.SuperuserID).Role.Verifier != ""
}

// SetPassword gives the built-in superuser a password that does not expire, and lets it log in.
func (e *Engine) SetPassword(ctx context.Context, password string) error {
	s, err := e.NewSession(nil)
	if err != nil {
		return err
	}
	defer s.Close()
	alter := &ast.AlterRole{Role: ast.RoleName{Keyword: ast.CurrentUser}, Options: ast.RoleOptions{Password: &password, Login: new(true)}}
	if s.User().Role.ValidUntil != nil {
		alter.Options.ValidUntil = new("infinity")
	}
	prepared, err := s.Prepare(ctx, alter, nil)
	if err == nil {
		_, err = s.Execute(ctx, prepared, nil, nil)
	}
	return err
}

// applyRoleSettings passes over a value that no longer holds, which must not lock the role out.
func (s *Session) applyRoleSettings() {
	for name, value := range s.loggedIn.Role.Settings {
		if err := s.set(name, value); err != nil {
			s.engine.options.Logger.Warn("ignored a setting of a role", "role", s.loggedIn.Name, "setting", name, "error", err)
		}
	}
}
