package mysql

import (
	"slices"
	"strconv"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

var datetimeFunctions = map[string]function{
	my.DateLiteral:      {".", func(a []ast.Expr) ast.Expr { return cast(a[0], types.Date) }},
	my.TimestampLiteral: {".", func(a []ast.Expr) ast.Expr { return cast(a[0], types.Timestamp) }},
	my.TimeLiteral:      {"h", first},
	"date":              {"d", first},
	"time":              {"h", first},
	"timestamp":         {"m?h", func(a []ast.Expr) ast.Expr { return op(a[0], "+", optional(a, 1, interval("0"))) }},
	"now":               {"?.", func(a []ast.Expr) ast.Expr { return toPrecision(call("localtimestamp"), a) }},
	"sysdate":           {"?.", func(a []ast.Expr) ast.Expr { return toPrecision(cast(call("clock_timestamp"), types.Timestamp), a) }},
	"utc_timestamp":     {"?.", func(a []ast.Expr) ast.Expr { return toPrecision(utcNow(), a) }},
	"curdate":           renamed("", "current_date"),
	"utc_date":          {"", func([]ast.Expr) ast.Expr { return cast(utcNow(), types.Date) }},
	"curtime":           {"?.", func(a []ast.Expr) ast.Expr { return coerced(toPrecision(call("localtimestamp"), a), asTime) }},

	"year": part("YEAR"), "quarter": part("QUARTER"), "month": part("MONTH"), "day": part("DAY"),
	"hour": part("HOUR"), "minute": part("MINUTE"), "second": part("SECOND"), "microsecond": part("MICROSECOND"),
	"extract":    {"..", func(a []ast.Expr) ast.Expr { return extract(keyword(a[0]), operand(a[1])) }},
	"dayofyear":  {"m", func(a []ast.Expr) ast.Expr { return field("doy", a[0]) }},
	"dayofweek":  {"m", func(a []ast.Expr) ast.Expr { return op(field("dow", a[0]), "+", num(1)) }},
	"weekday":    {"m", func(a []ast.Expr) ast.Expr { return op(field("isodow", a[0]), "-", num(1)) }},
	"weekofyear": {"m", func(a []ast.Expr) ast.Expr { return field("week", a[0]) }},
	"week":       {"m?i", func(a []ast.Expr) ast.Expr { return call("mysql_week", a[0], optional(a, 1, num(0))) }},
	"yearweek":   {"m?i", func(a []ast.Expr) ast.Expr { return call("mysql_yearweek", a[0], optional(a, 1, num(0))) }},
	"dayname":    {"m", func(a []ast.Expr) ast.Expr { return call("mysql_date_format", a[0], str("%W")) }},
	"monthname":  {"m", func(a []ast.Expr) ast.Expr { return call("mysql_date_format", a[0], str("%M")) }},
	"last_day": {"m", func(a []ast.Expr) ast.Expr {
		return cast(op(call("date_trunc", str("month"), a[0]), "+", interval("1 month -1 day")), types.Date)
	}},

	"date_add":      {"...", func(a []ast.Expr) ast.Expr { return shift(a[0], "+", a[1], a[2]) }},
	"date_sub":      {"...", func(a []ast.Expr) ast.Expr { return shift(a[0], "-", a[1], a[2]) }},
	"timestampadd":  {"...", func(a []ast.Expr) ast.Expr { return shift(a[2], "+", a[1], a[0]) }},
	"addtime":       {".h", func(a []ast.Expr) ast.Expr { return op(asMomentOrTime(operand(a[0])), "+", a[1]) }},
	"subtime":       {".h", func(a []ast.Expr) ast.Expr { return op(asMomentOrTime(operand(a[0])), "-", a[1]) }},
	"datediff":      {"dd", func(a []ast.Expr) ast.Expr { return op(a[0], "-", a[1]) }},
	"timestampdiff": renamed("tmm", "mysql_timestampdiff"),
	"timediff": {"..", func(a []ast.Expr) ast.Expr {
		return timeOf(call("extract", str("epoch"), op(asMomentOrTime(operand(a[0])), "-", asMomentOrTime(operand(a[1])))))
	}},
	"to_days":   {"d", func(a []ast.Expr) ast.Expr { return op(op(a[0], "-", unixEpoch()), "+", num(daysBeforeUnixEpoch)) }},
	"from_days": {"c", func(a []ast.Expr) ast.Expr { return op(unixEpoch(), "+", op(a[0], "-", num(daysBeforeUnixEpoch))) }},
	"time_to_sec": {"h", func(a []ast.Expr) ast.Expr {
		return cast(call("trunc", call("extract", str("epoch"), a[0])), types.Int8)
	}},
	"sec_to_time": {"x", func(a []ast.Expr) ast.Expr { return timeOf(a[0]) }},
	"makedate": {"cc", func(a []ast.Expr) ast.Expr {
		return when(op(a[1], ">", num(0)), op(call("make_date", a[0], num(1), num(1)), "+", op(a[1], "-", num(1))), nil)
	}},

	"date_format": renamed("mt", "mysql_date_format"),
	"str_to_date": {"t.", strToDate},
	"unix_timestamp": {"?m", func(a []ast.Expr) ast.Expr {
		seconds := call("extract", str("epoch"), cast(optional(a, 0, call("date_trunc", str("second"), call("now"))), types.TimestampTZ))
		return call("trim_scale", atLeastZero(seconds))
	}},
	"from_unixtime": {"f?t", func(a []ast.Expr) ast.Expr {
		moment := cast(call("to_timestamp", when(op(a[0], ">=", num(0)), a[0], nil)), types.Timestamp)
		if len(a) == 1 {
			return moment
		}
		return call("mysql_date_format", moment, a[1])
	}},
	"convert_tz": {"mtt", func(a []ast.Expr) ast.Expr {
		// PostgreSQL counts an offset in a zone's name westward.
		zone := func(name ast.Expr) ast.Expr {
			return when(op(name, "~", str("^[+-]")), call("translate", name, str("+-"), str("-+")), name)
		}
		return call("timezone", zone(a[2]), call("timezone", zone(a[1]), a[0]))
	}},
}

const daysBeforeUnixEpoch = 719528

func first(a []ast.Expr) ast.Expr   { return a[0] }
func interval(text string) ast.Expr { return cast(str(text), types.Interval) }
func unixEpoch() ast.Expr           { return cast(str("1970-01-01"), types.Date) }
func utcNow() ast.Expr              { return call("timezone", str("UTC"), call("now")) }

// timeOf returns a number of seconds as a TIME, which ends short of 839 hours.
func timeOf(seconds ast.Expr) ast.Expr {
	const longest = 839*3600 - 1
	held := when(op(call("abs", seconds), ">", num(longest)), op(call("sign", seconds), "*", num(longest)), seconds)
	return op(interval("1 second"), "*", cast(held, types.Float8))
}

// toPrecision cuts a moment to the digits that a, if not empty, asks for.
func toPrecision(moment ast.Expr, a []ast.Expr) ast.Expr {
	digits := 0
	if len(a) > 0 {
		literal, ok := operand(a[0]).Written.(*ast.Literal)
		if !ok || len(literal.Text) != 1 || literal.Text < "0" || literal.Text > "6" {
			return refusal("a precision other than a digit from 0 to 6")
		}
		digits = int(literal.Text[0] - '0')
	}
	return call("date_bin", interval("1"+strings.Repeat("0", 6-digits)+" microseconds"), moment, cast(unixEpoch(), types.Timestamp))
}

func field(name string, e ast.Expr) ast.Expr {
	return cast(call("trunc", call("extract", str(name), e)), types.Int8)
}

func part(unit string) function {
	return function{".", func(a []ast.Expr) ast.Expr { return extract(unit, operand(a[0])) }}
}

// units are the simple ones that a compound unit, such as DAY_MINUTE, spans.
var units = []string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "MICROSECOND"}

func extract(unit string, o *ast.Operand) ast.Expr {
	if from, to, compound := strings.Cut(unit, "_"); compound {
		digits := extract(from, o)
		for _, next := range units[slices.Index(units, from)+1 : slices.Index(units, to)+1] {
			shift := int64(100)
			if next == "MICROSECOND" {
				shift = 1_000_000
			}
			digits = op(op(digits, "*", num(shift)), "+", extract(next, o))
		}
		return digits
	}
	switch unit {
	case "WEEK":
		return call("mysql_week", asDatetime(o), num(0))
	case "HOUR", "MINUTE", "SECOND":
		return call("abs", field(strings.ToLower(unit), asTime(o)))
	case "MICROSECOND":
		return op(call("abs", field("microseconds", asTime(o))), "%", num(1_000_000))
	}
	return field(strings.ToLower(unit), asDatetime(o))
}

func asMomentOrTime(o *ast.Operand) ast.Expr {
	if text, _ := stringLiteral(o); clockText.MatchString(text) || familyOf(o) == others {
		return asTime(o)
	}
	return asDatetime(o)
}

// span is INTERVAL amount unit.
func span(amount *ast.Operand, unit string) ast.Expr {
	switch {
	case strings.Contains(unit, "_"):
		return call("mysql_interval", asText(amount), str(unit))
	case unit == "SECOND":
		return op(interval("1 second"), "*", asDouble(amount))
	case unit == "QUARTER":
		return op(interval("3 months"), "*", asInteger(amount))
	}
	return op(interval("1 "+unit), "*", asInteger(amount))
}

var wholeDayUnits = []string{"DAY", "WEEK", "MONTH", "QUARTER", "YEAR", "YEAR_MONTH"}

// shift adds or subtracts an interval. A date stays one if the unit is whole days.
func shift(moment ast.Expr, symbol string, amount, unit ast.Expr) ast.Expr {
	o := operand(moment)
	result := op(asMomentOrTime(o), symbol, span(operand(amount), keyword(unit)))
	text, isLiteral := stringLiteral(o)
	if isDate := o.Type.Kind == types.Date || isLiteral && len(text) <= len("2000-01-01") && !strings.Contains(text, ":"); isDate &&
		slices.Contains(wholeDayUnits, keyword(unit)) {
		return cast(result, types.Date)
	}
	return result
}

// strToDate gives a date or a time if a constant format has only the one.
func strToDate(a []ast.Expr) ast.Expr {
	moment := call("mysql_str_to_date", a[0], asText(operand(a[1])))
	format, constant := stringLiteral(a[1])
	has := func(letters string) bool {
		return slices.ContainsFunc(strings.Split(letters, ""), func(letter string) bool { return strings.Contains(format, "%"+letter) })
	}
	switch {
	case constant && !has("fHhIiklprSsT"):
		return cast(moment, types.Date)
	case constant && !has("bcDdejMmYy"):
		return refusal("STR_TO_DATE with the format " + strconv.Quote(format) + ", which has no date,")
	}
	return moment
}
