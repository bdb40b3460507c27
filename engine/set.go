package engine

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// settingState is what a session keeps beside the values of its settings.
type settingState struct {
	// masked has the values that SET LOCAL hides until the transaction ends.
	masked map[string]string
	// undoAlone takes back what a statement outside a transaction has set.
	undoAlone []func()
	// reported has the settings as the client last heard them, and unreported says that some may differ.
	reported   map[string]string
	unreported bool

	idle, idleInTransaction, lockTimeout time.Duration
}

// set changes a setting for good, whatever becomes of the transaction.
func (s *Session) set(name, value string) error {
	found, err := findSetting(name)
	if err != nil {
		return err
	}
	if found.assign == nil {
		return sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", found.name)
	}
	shown, err := found.assign(s, value)
	if err == nil {
		s.settings[found.name], s.unreported = shown, true
		return nil
	}
	cause := sqlerr.From(err)
	if cause.Code != sqlerr.InvalidParameterValue && cause.Code != sqlerr.FeatureNotSupported {
		return cause
	}
	return &sqlerr.Error{Code: cause.Code, Message: "invalid value for parameter " + strconv.Quote(found.name) + ": " + strconv.Quote(value), Hint: cause.Hint}
}

// setSetting changes a setting until a rollback takes that back. A local value
// lasts no longer than the transaction, or the statement if there is none.
func (s *Session) setSetting(name, value string, local bool) error {
	found, err := findSetting(name)
	if err != nil {
		return err
	}
	s.joinImplicit()
	name, before := found.name, s.valueOf(found)
	if err := s.set(name, value); err != nil {
		return err
	}
	hidden, wasMasked := s.masked[name]
	switch {
	case !local:
		delete(s.masked, name)
	case !wasMasked:
		s.mask(name, before)
	}
	undo := func() {
		_ = s.set(name, before) // It has been accepted before.
		if delete(s.masked, name); wasMasked {
			s.mask(name, hidden)
		}
	}
	if s.transaction == nil {
		s.undoAlone = append(s.undoAlone, undo)
	} else if s.onRollback(undo); local && !wasMasked {
		s.onEnd(s.unmaskSettings)
	}
	return nil
}

// endAlone does for a statement outside a transaction what the end of one would.
func (s *Session) endAlone(failed bool) {
	if failed {
		unwind(&s.undoAlone, 0)
	}
	s.undoAlone = nil
	s.unmaskSettings()
	s.unlockAll(transactionLock)
}

func (s *Session) mask(name, value string) {
	if s.masked == nil {
		s.masked = map[string]string{}
	}
	s.masked[name] = value
}

// unmaskSettings ends the local values.
func (s *Session) unmaskSettings() {
	for name, value := range s.masked {
		_ = s.set(name, value) // It has been accepted before.
	}
	s.masked = nil
}

// resetSetting goes back to the value that the session began with.
func (s *Session) resetSetting(name string, local bool) error {
	found, err := findSetting(name)
	if err != nil {
		return err
	}
	return s.setSetting(name, valueOf(found, s.defaults), local)
}

// resetSettings is RESET ALL.
func (s *Session) resetSettings() error {
	for name := range maps.Clone(s.settings) {
		if !settings[strings.ToLower(name)].outlastsReset {
			if err := s.resetSetting(name, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *execution) runSet(command *ast.Set) (string, error) {
	tag := "SET"
	if command.Reset {
		tag = "RESET"
	}
	if command.Local && x.transaction == nil {
		x.notify(Warning, sqlerr.New(sqlerr.NoActiveSQLTransaction, "SET LOCAL can only be used in transaction blocks"))
	}
	switch {
	case command.Name == "":
		return tag, x.resetSettings()
	case command.Default:
		return tag, x.resetSetting(command.Name, command.Local)
	case command.From != "":
		return tag, x.copySetting(command.Name, command.From)
	}
	return tag, x.setSetting(command.Name, command.Value, command.Local)
}

// notify sends a notice, unless client_min_messages holds it back.
func (x *execution) notify(severity Severity, notice *sqlerr.Error) {
	if least := x.Setting("client_min_messages"); least != "error" && (least != "warning" || severity == Warning) {
		x.client.Notice(severity, notice)
	}
}
