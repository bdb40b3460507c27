package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// setting is a run-time parameter. A value is honoured, or accepted because
// Freshet behaves as it asks anyway, or refused.
type setting struct {
	// name is as PostgreSQL spells it.
	name, initial string
	about         string
	// reported settings are sent to the client whenever they change.
	reported bool
	// timed says that the value is a duration.
	timed bool
	// outlastsReset says that RESET ALL leaves it as it is.
	outlastsReset bool
	// assign checks a value, puts it into effect and returns it as SHOW gives it.
	// It is nil for a setting that cannot be changed.
	assign func(s *Session, value string) (string, error)
	// show, if set, gives a value that the session keeps elsewhere.
	show func(s *Session) string
}

var generalSettings = []setting{
	{name: "application_name", reported: true, assign: anyText, about: "The name that the client gives itself."},
	{name: "array_nulls", initial: "on", assign: always(true), about: "An unquoted NULL in the text of an array is a null element."},
	{name: "backslash_quote", initial: "safe_encoding", assign: oneOf("safe_encoding", "on"), about: `An escape string may hold \'.`},
	{name: "bytea_output", initial: "hex", assign: only("hex"), about: "The text form of bytea."},
	// Dumps turn this off, but a body is always checked, since it is bound when it is defined.
	{name: "check_function_bodies", initial: "on", assign: only("on", "true", "off", "false"), about: "A function's body is checked when it is defined."},
	{name: "client_encoding", initial: "UTF8", reported: true, assign: only("UTF8", "utf-8", "'utf-8'", "'utf8'", "utf_8", "unicode", "sql_ascii"), about: "The encoding of the client's text."},
	{name: "client_min_messages", initial: "notice", assign: oneOf(messageLevels...), about: "The least severity of the notices that are sent."},
	{name: "DateStyle", initial: "ISO, MDY", reported: true, assign: assignDateStyle, about: "How dates are written, and the order in which ambiguous ones are read."},
	{name: "default_table_access_method", initial: "heap", assign: only("heap"), about: "There is one kind of table."},
	{name: "default_tablespace", assign: only(""), about: "There are no tablespaces."},
	{name: "default_with_oids", initial: "off", assign: always(false), about: "Rows have no OIDs."},
	{name: "dialect", initial: string(ast.Postgres), assign: oneOf(string(ast.Postgres), string(ast.MySQL)), about: "The grammar of the query strings that follow."},
	{name: "escape_string_warning", initial: "on", assign: eitherWay, about: "Nothing to warn of: only escape strings have escapes."},
	{name: "extra_float_digits", initial: "1", assign: oneOf("1", "2", "3"), about: "Floats are written in the shortest form that reads back exactly."},
	{name: "foreign_key_checks", initial: "on", assign: assignForeignKeyChecks, about: "Writes are checked against foreign keys, and set off their actions."},
	{name: "hnsw.ef_search", initial: strconv.Itoa(dataflow.DefaultSearchBreadth), assign: assignSearchBreadth, about: "How many near vectors a search keeps as it goes."},
	{name: "hnsw.iterative_scan", initial: "strict_order", assign: oneOf("off", "relaxed_order", "strict_order"), about: "A filtered search always goes on until it has enough rows, and sorts them."},
	{name: "idle_in_transaction_session_timeout", initial: "0", timed: true, assign: duration(func(s *Session) *time.Duration { return &s.idleInTransaction }), about: "How long a connection may be idle inside a transaction."},
	{name: "idle_session_timeout", initial: "0", timed: true, assign: duration(func(s *Session) *time.Duration { return &s.idle }), about: "How long a connection may be idle outside a transaction."},
	{name: "in_hot_standby", initial: "off", reported: true, about: "The server is no standby."},
	{name: "integer_datetimes", initial: "on", reported: true, about: "Times are whole microseconds."},
	{name: "IntervalStyle", initial: "postgres", reported: true, assign: only("postgres"), about: "How intervals are written."},
	{name: "is_superuser", initial: "on", reported: true, show: func(s *Session) string { return onOrOff(s.User().Role.Superuser) }, about: "The current role is a superuser."},
	{name: "jit", initial: "off", assign: eitherWay, about: "Permits compiling queries, which is never done."},
	{name: "lc_collate", initial: "C", about: "Text sorts by its bytes."},
	{name: "lc_ctype", initial: "C", about: "The locale that classifies characters."},
	{name: "lc_messages", initial: "C", assign: only("C", "posix", "c.utf-8", "en_us.utf-8", "en_us.utf8"), about: "Messages are in English."},
	{name: "lc_monetary", initial: "C", assign: only("C", "posix", "c.utf-8"), about: "The locale for amounts of money."},
	{name: "lc_numeric", initial: "C", assign: only("C", "posix", "c.utf-8"), about: "The locale for numbers."},
	{name: "lc_time", initial: "C", assign: only("C", "posix", "c.utf-8"), about: "The locale for the names of days and months."},
	{name: "lock_timeout", initial: "0", timed: true, assign: duration(func(s *Session) *time.Duration { return &s.lockTimeout }), about: "How long a statement may wait for an advisory lock, the only kind."},
	{name: "max_identifier_length", initial: "63", about: "The most bytes in a name."},
	{name: "max_index_keys", initial: "32", about: "The most columns in an index."},
	{name: "quote_all_identifiers", initial: "off", assign: always(false), about: "Names are quoted only where they need it."},
	{name: "row_security", initial: "on", assign: eitherWay, about: "No table has a policy that hides rows."},
	{name: "search_path", initial: "public", assign: assignSearchPath, about: "The schemas of names that give none."},
	{name: "server_encoding", initial: "UTF8", reported: true, about: "The encoding of stored text."},
	{name: "server_version", initial: "15.0", reported: true, about: "The version of PostgreSQL whose behaviour is followed."},
	{name: "server_version_num", initial: "150000", about: "That version as a number."},
	{name: "session_authorization", reported: true, outlastsReset: true, assign: assignSessionUser, show: func(s *Session) string { return s.SessionUser().Name }, about: "The role that logged in."},
	{name: "standard_conforming_strings", initial: "on", reported: true, assign: always(true), about: "A backslash in a plain string is itself."},
	{name: "statement_timeout", initial: "0", timed: true, assign: duration(func(s *Session) *time.Duration { return &s.timeout }), about: "How long a statement may run."},
	{name: "synchronize_seqscans", initial: "off", assign: eitherWay, about: "Permits a scan to start midway, which none does."},
	{name: "synchronous_commit", initial: "on", assign: assignSynchronousCommit, about: "Every level is met: a commit is on disk before it is acknowledged."},
	{name: "TimeZone", initial: "UTC", reported: true, assign: assignZone, about: "The zone in which times are read and written."},
	// Newer versions of pg_dump set this.
	{name: "transaction_timeout", initial: "0", timed: true, assign: only("0"), about: "A transaction may last any time."},
	{name: "transform_null_equals", initial: "off", assign: always(false), about: "Comparing with NULL gives NULL."},
	{name: "xmloption", initial: "content", assign: only("content"), about: "There is no XML."},
}

// settings is indexed by name, in lower case.
var settings = map[string]setting{}

// This is no initializer, so that a setting's functions may read other settings.
func init() {
	for _, s := range slices.Concat(generalSettings, transactionSettings, roleSettings) {
		settings[strings.ToLower(s.name)] = s
	}
}

// customName matches the names that applications may make up, such as app.user.
var customName = regexp.MustCompile(`^[a-z_\x{80}-\x{10ffff}][\w$\x{80}-\x{10ffff}]*(\.[a-z_\x{80}-\x{10ffff}][\w$\x{80}-\x{10ffff}]*)+$`)

func unknownSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name).WithHint("SHOW ALL lists them.")
}

// findSetting makes up a custom setting for any name with a dot.
func findSetting(name string) (setting, error) {
	key := strings.ToLower(name)
	switch found, ok := settings[key]; {
	case ok:
		return found, nil
	case customName.MatchString(key):
		return setting{name: key, assign: anyText}, nil
	case strings.Contains(key, "."):
		return found, sqlerr.New(sqlerr.InvalidName, "invalid configuration parameter name %q", name).
			WithHint("A setting of your own has two or more plain names with dots between them.")
	}
	return setting{}, unknownSetting(name)
}

// Setting returns the value of a setting, or nothing if there is no such setting.
func (s *Session) Setting(name string) string {
	value, _ := s.showSetting(name)
	return value
}

// showSetting fails for a custom setting that the session has never set.
func (s *Session) showSetting(name string) (string, error) {
	key := strings.ToLower(name)
	if found, ok := settings[key]; ok {
		return s.valueOf(found), nil
	}
	if value, ok := s.settings[key]; ok {
		return value, nil
	}
	return "", unknownSetting(name)
}

func (s *Session) valueOf(of setting) string {
	if of.show != nil {
		return of.show(s)
	}
	return valueOf(of, s.settings)
}

func valueOf(of setting, values map[string]string) string {
	if value, ok := values[of.name]; ok {
		return value
	}
	return of.initial
}

// settingStatus is a setting as pg_settings has it.
type settingStatus struct {
	name, about string
	// value, initial and reset, to which RESET goes back, are in unit if there is one.
	value, initial, reset, unit string
	// kind is "bool", "integer" or "string".
	kind       string
	changeable bool
}

// listSettings returns all but the custom settings, in order of name.
func (s *Session) listSettings() (list []settingStatus) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		of := settings[key]
		status := settingStatus{
			name: of.name, about: of.about, value: s.valueOf(of), initial: of.initial, reset: valueOf(of, s.defaults),
			kind: "string", changeable: of.assign != nil,
		}
		if _, err := strconv.Atoi(of.initial); err == nil {
			status.kind = "integer"
		} else if of.initial == "on" || of.initial == "off" {
			status.kind = "bool"
		}
		if of.timed {
			status.value, status.reset, status.unit = inMilliseconds(status.value), inMilliseconds(status.reset), "ms"
		}
		list = append(list, status)
	}
	return list
}

// ReportSettings passes on the settings that clients keep track of: all at first,
// and then those that have changed since the last call.
func (s *Session) ReportSettings(report func(name, value string)) {
	if s.reported != nil && !s.unreported {
		return
	}
	if s.unreported = false; s.reported == nil {
		s.reported = map[string]string{}
	}
	var changed []string
	for _, of := range settings {
		if heard, ok := s.reported[of.name]; of.reported && (!ok || heard != s.valueOf(of)) {
			s.reported[of.name], changed = s.valueOf(of), append(changed, of.name)
		}
	}
	slices.SortFunc(changed, func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
	for _, name := range changed {
		report(name, s.reported[name])
	}
}

// IdleLimit returns how long the session may now wait for its client, or zero,
// and the error with which it ends after that.
func (s *Session) IdleLimit() (time.Duration, error) {
	if s.transaction != nil {
		return s.idleInTransaction, errIdleInTransaction
	}
	return s.idle, errIdle
}

var (
	errIdleInTransaction = sqlerr.New(sqlerr.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout")
	errIdle              = sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
)
