package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// setting is a run-time parameter.
type setting struct {
	// name is as PostgreSQL spells it.
	name, initial string
	// reported settings are sent to the client whenever they change.
	reported bool
	// assign checks a value, puts it into effect and returns it as SHOW gives it.
	// It is nil for a setting that cannot be changed.
	assign func(s *Session, value string) (string, error)
}

var settings = indexSettings([]setting{
	{name: "application_name", reported: true, assign: func(_ *Session, value string) (string, error) { return value, nil }},
	{name: "bytea_output", initial: "hex", assign: only("hex")},
	// Dumps turn this off, but a body is always checked, since it is bound when it is defined.
	{name: "check_function_bodies", initial: "on", assign: only("on", "true", "off", "false")},
	{name: "client_encoding", initial: "UTF8", reported: true, assign: only("UTF8", "utf-8", "'utf-8'", "unicode", "sql_ascii")},
	{name: "client_min_messages", initial: "notice", assign: oneOf("notice", "warning", "error")},
	{name: "DateStyle", initial: "ISO, MDY", reported: true, assign: only("ISO, MDY", "iso", "mdy", "iso,mdy")},
	{name: "default_table_access_method", initial: "heap", assign: only("heap")},
	{name: "default_tablespace", assign: only("")},
	{name: "default_transaction_isolation", initial: "serializable", assign: anyIsolation},
	{name: "dialect", initial: string(ast.Postgres), assign: oneOf(string(ast.Postgres), string(ast.MySQL))},
	{name: "extra_float_digits", initial: "1", assign: oneOf("1", "2", "3")},
	{name: "foreign_key_checks", initial: "on", assign: assignForeignKeyChecks},
	{name: "idle_in_transaction_session_timeout", initial: "0", assign: only("0")},
	{name: "integer_datetimes", initial: "on", reported: true},
	{name: "IntervalStyle", initial: "postgres", reported: true, assign: only("postgres")},
	{name: "lc_collate", initial: "C"},
	{name: "lock_timeout", initial: "0", assign: only("0")},
	{name: "row_security", initial: "off", assign: only("off", "false")},
	{name: "search_path", initial: "public", assign: assignSearchPath},
	{name: "server_encoding", initial: "UTF8", reported: true},
	{name: "server_version", initial: "15.0", reported: true},
	{name: "server_version_num", initial: "150000"},
	{name: "standard_conforming_strings", initial: "on", reported: true, assign: only("on", "true")},
	{name: "statement_timeout", initial: "0", assign: assignTimeout},
	{name: "TimeZone", initial: "UTC", reported: true, assign: assignZone},
	{name: "transaction_isolation", initial: "serializable", assign: anyIsolation},
	{name: "xmloption", initial: "content", assign: only("content")},
})

// anyIsolation accepts the weaker levels too, as serializable keeps all their promises.
var anyIsolation = only("serializable", "repeatable read", "read committed", "read uncommitted")

func indexSettings(list []setting) map[string]setting {
	byName := map[string]setting{}
	for _, s := range list {
		byName[strings.ToLower(s.name)] = s
	}
	return byName
}

// only accepts one value, under any of its spellings.
func only(value string, spellings ...string) func(*Session, string) (string, error) {
	return func(_ *Session, given string) (string, error) {
		if !strings.EqualFold(given, value) && !slices.Contains(spellings, strings.ToLower(given)) {
			return "", sqlerr.Unsupported("the value %q", given).WithHint("This setting is always %q.", value)
		}
		return value, nil
	}
}

func oneOf(values ...string) func(*Session, string) (string, error) {
	return func(_ *Session, given string) (string, error) {
		if !slices.Contains(values, strings.ToLower(given)) {
			return "", sqlerr.Unsupported("the value %q", given).WithHint("Available values: %s.", strings.Join(values, ", "))
		}
		return strings.ToLower(given), nil
	}
}

func assignZone(s *Session, value string) (string, error) {
	zone, err := types.LoadZone(value)
	if err != nil {
		return "", err
	}
	s.zone, s.planning = zone, s.planning+1
	return zone.String(), nil
}

// assignSearchPath passes over "$user", since the schema of that name is the system's.
func assignSearchPath(s *Session, value string) (string, error) {
	schemas, ok := ast.SplitNames(value, ",")
	if !ok {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "list syntax is invalid")
	}
	schemas = slices.DeleteFunc(schemas, func(schema string) bool { return schema == "$user" || schema == "" })
	s.searchPath, s.planning = append([]string{}, schemas...), s.planning+1
	return value, nil
}

func assignForeignKeyChecks(s *Session, value string) (string, error) {
	on, err := types.ParseValue(types.Of(types.Bool), value, nil)
	if err != nil {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "not a boolean").WithHint("Available values: on, off.")
	}
	s.ignoresForeignKeys, s.planning = on.Word == 0, s.planning+1
	return []string{"off", "on"}[on.Word], nil
}

// assignTimeout takes a number without a unit as milliseconds.
func assignTimeout(s *Session, value string) (string, error) {
	if number, err := strconv.ParseFloat(value, 64); err == nil && number != 0 {
		value += "ms"
	}
	timeout, err := parseDuration(value)
	if err != nil {
		return "", err
	}
	s.timeout = timeout
	return value, nil
}

// parseDuration reads an interval that is not negative, counting 30 days to a month.
func parseDuration(text string) (time.Duration, error) {
	const maxDays = 100_000
	if value, err := types.ParseValue(types.Of(types.Interval), text, time.UTC); err == nil {
		if days, micros := types.DecodeSpan([]byte(value.Bytes)).Length(); days >= 0 && days < maxDays {
			return time.Duration(days*types.MicrosPerDay+micros) * time.Microsecond, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a duration", text).WithHint("Write it like '500ms' or '10 seconds'.")
}

func findSetting(name string) (setting, error) {
	found, ok := settings[strings.ToLower(name)]
	if !ok {
		return found, sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name).WithHint("SHOW ALL lists them.")
	}
	return found, nil
}

func (s *Session) set(name, value string) error {
	found, err := findSetting(name)
	if err != nil {
		return err
	}
	if found.assign == nil {
		return sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", found.name)
	}
	shown, err := found.assign(s, value)
	if err != nil {
		cause := sqlerr.From(err)
		return &sqlerr.Error{Code: cause.Code, Message: "invalid value for parameter " + strconv.Quote(found.name) + ": " + strconv.Quote(value), Hint: cause.Hint}
	}
	s.settings[found.name] = shown
	return nil
}

// Setting returns the value of a setting, or nothing if there is no such setting.
func (s *Session) Setting(name string) string {
	return valueOf(settings[strings.ToLower(name)], s.settings)
}

func valueOf(of setting, values map[string]string) string {
	if value, ok := values[of.name]; ok {
		return value
	}
	return of.initial
}

// ReportedSettings lists the settings whose values clients keep track of.
var ReportedSettings = func() (names []string) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if settings[key].reported {
			names = append(names, settings[key].name)
		}
	}
	return names
}()

// restoreSettings puts values into effect that were all accepted before.
func (s *Session) restoreSettings(values map[string]string) {
	for name := range maps.Clone(s.settings) {
		_ = s.set(name, valueOf(settings[strings.ToLower(name)], values))
	}
}

func (s *Session) runSet(command *ast.Set) (string, error) {
	tag, value := "SET", command.Value
	if strings.HasSuffix(command.Name, "transaction_read_only") || strings.HasSuffix(command.Name, "transaction_deferrable") {
		return "", sqlerr.Unsupported("setting %s", command.Name).WithHint("Start the transaction with BEGIN READ ONLY.")
	}
	if command.Reset {
		tag = "RESET"
	}
	if command.Name == "" {
		s.restoreSettings(s.defaults)
		return tag, nil
	}
	if command.Default {
		value = valueOf(settings[command.Name], s.defaults)
	}
	if command.From != "" {
		return tag, s.copySetting(command.Name, command.From)
	}
	return tag, s.set(command.Name, value)
}
