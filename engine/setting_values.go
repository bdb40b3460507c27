package engine

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// messageLevels are the values of client_min_messages, from the most talkative.
var messageLevels = []string{"debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"}

func anyText(_ *Session, value string) (string, error) { return value, nil }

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

func onOrOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// eitherWay accepts any boolean, and shows it as on or off.
func eitherWay(_ *Session, given string) (string, error) {
	on, err := types.ParseValue(types.Of(types.Bool), given, nil)
	if err != nil {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "not a boolean").WithHint("Available values: on, off.")
	}
	return onOrOff(on.Word != 0), nil
}

// always accepts one boolean.
func always(on bool) func(*Session, string) (string, error) {
	return func(s *Session, given string) (string, error) {
		shown, err := eitherWay(s, given)
		if err != nil {
			return "", err
		}
		return only(onOrOff(on))(s, shown)
	}
}

func assignSynchronousCommit(s *Session, given string) (string, error) {
	if shown, err := eitherWay(s, given); err == nil {
		return shown, nil
	}
	return oneOf("on", "off", "local", "remote_write", "remote_apply")(s, given)
}

func assignDateStyle(s *Session, given string) (string, error) {
	words, ok := ast.SplitNames(given, ",")
	for _, word := range words {
		ok = ok && slices.Contains([]string{"iso", "mdy", "us", "noneuro", "noneuropean", "default"}, strings.ToLower(word))
	}
	if ok {
		given = "ISO, MDY"
	}
	return only("ISO, MDY")(s, given)
}

func assignZone(s *Session, value string) (string, error) {
	if length, ok := strings.CutPrefix(strings.ToLower(value), "interval "); ok {
		if span, err := types.ParseValue(types.Of(types.Interval), strings.Trim(length, " '"), time.UTC); err == nil {
			days, micros := types.DecodeSpan([]byte(span.Bytes)).Length()
			// Half a second keeps the rounding of the hours from costing a whole one.
			seconds := float64(days*types.MicrosPerDay+micros) / float64(types.MicrosPerSecond)
			value = strconv.FormatFloat((seconds+math.Copysign(0.5, seconds))/3600, 'f', -1, 64)
		}
	}
	zone, err := types.LoadZone(value)
	if err != nil {
		return "", err
	}
	if zone.String() != s.zone.String() {
		s.zone, s.planning = zone, s.planning+1
	}
	return zone.String(), nil
}

// assignSearchPath passes over "$user", since the schema of that name is the system's.
func assignSearchPath(s *Session, value string) (string, error) {
	schemas, ok := ast.SplitNames(value, ",")
	if !ok {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "list syntax is invalid")
	}
	schemas = slices.DeleteFunc(schemas, func(schema string) bool { return schema == "$user" || schema == "" })
	if !slices.Equal(schemas, s.searchPath) {
		s.searchPath, s.planning = append([]string{}, schemas...), s.planning+1
	}
	return value, nil
}

func assignForeignKeyChecks(s *Session, value string) (string, error) {
	shown, err := eitherWay(s, value)
	if err == nil {
		s.ignoresForeignKeys, s.planning = shown == "off", s.planning+1
	}
	return shown, err
}

// duration assigns a field, in whole milliseconds, which a number without a unit counts.
func duration(field func(*Session) *time.Duration) func(*Session, string) (string, error) {
	return func(s *Session, value string) (string, error) {
		if _, err := strconv.ParseFloat(value, 64); err == nil {
			value += "ms"
		}
		length, err := parseDuration(value)
		if err != nil {
			return "", err
		}
		if length = length.Round(time.Millisecond); length == 0 {
			*field(s) = 0
			return "0", nil
		}
		*field(s) = length
		for _, unit := range []struct {
			name   string
			length time.Duration
		}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}} {
			if length%unit.length == 0 {
				return strconv.FormatInt(int64(length/unit.length), 10) + unit.name, nil
			}
		}
		return strconv.FormatInt(length.Milliseconds(), 10) + "ms", nil
	}
}

// inMilliseconds takes what duration has returned.
func inMilliseconds(shown string) string {
	length, _ := parseDuration(shown)
	return strconv.FormatInt(length.Milliseconds(), 10)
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

func assignSearchBreadth(s *Session, value string) (string, error) {
	const most = 1000
	breadth, err := strconv.Atoi(strings.TrimSpace(value))
	if err != nil || breadth < 1 || breadth > most {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "out of range").WithHint("Give a whole number from 1 to %d.", most)
	}
	s.searchBreadth = breadth
	return strconv.Itoa(breadth), nil
}
