package postgres

import (
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestEveryWayToNestIsBounded(t *testing.T) {
	// Each statement is start, open repeated, middle, and close repeated.
	for name, parts := range map[string][4]string{
		"operators":             {"SELECT ", "1+", "1", ""},
		"prefix operators":      {"SELECT ", "- ", "a", ""},
		"casts":                 {"SELECT ", "", "1", "::int"},
		"parentheses":           {"SELECT ", "(1+", "1", ")"},
		"calls":                 {"SELECT ", "f(1,", "1", ")"},
		"CASE":                  {"SELECT ", "CASE WHEN a THEN ", "1", " END"},
		"NOT":                   {"SELECT ", "NOT ", "a", ""},
		"tests":                 {"SELECT ", "", "a", " ISNULL"},
		"BETWEEN":               {"SELECT ", "", "a", " BETWEEN 1 AND 2 IS TRUE"},
		"time zones":            {"SELECT ", "", "a", " AT TIME ZONE 'UTC'"},
		"AND inside OR":         {"SELECT ", "a OR b AND (", "c", ")"},
		"keywords as names":     {"SELECT ", "t.and + t.or + t.when + ", "1", ""},
		"joins":                 {"SELECT 1 FROM ", "", "t", " JOIN t ON a AND b"},
		"unions":                {"", "", "SELECT 1, 2", " UNION SELECT 1, 2"},
		"CASE as a label":       {"", "", "SELECT 1", " case UNION SELECT 1 end, 1"},
		"subqueries":            {"", "SELECT 1, 2 FROM (", "SELECT 1", ") s"},
		"WITH":                  {"", "WITH a AS (", "SELECT 1", ") TABLE a"},
		"chains of chains":      {"SELECT ", "(", "1", "+1+1+1+1)"},
		"inside a subscription": {"SUBSCRIBE (SELECT ", "1+", "1)", ""},
	} {
		nest := func(n int) string {
			return parts[0] + strings.Repeat(parts[1], n) + parts[2] + strings.Repeat(parts[3], n)
		}
		if _, err := Parse(nest(100) + padding); err != nil {
			t.Errorf("%s, 100 deep: %v", name, err)
		}
		if _, err := Parse(nest(maxDepth + 1)); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
			t.Errorf("%s, too deep: %v", name, err)
		}
	}
}

func TestDepthAddsUpAcrossParentheses(t *testing.T) {
	chain := strings.Repeat("+1", maxDepth/2)
	_, err := Parse("SELECT (((1" + chain + ")" + chain + ")" + chain + ")")
	if err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
		t.Errorf("got %v", err)
	}
}

func TestTextsTooShortToScanAreSafe(t *testing.T) {
	for _, step := range []string{"+1", "+-a", "::a", "+(1)"} {
		parseOne(t, "SELECT 1"+strings.Repeat(step, (maxDepth-len("SELECT 1"))/len(step)))
	}
}

func TestFlatListsMayBeLong(t *testing.T) {
	const items = 100_000
	for _, sql := range []string{
		"SELECT a IN (1" + strings.Repeat(",-1", items) + ")",
		"VALUES (1)" + strings.Repeat(",(1)", items),
		"SELECT a" + strings.Repeat(" AND a", items),
		"SELECT a" + strings.Repeat(" OR a", items),
		"SELECT a" + strings.Repeat(" OR a BETWEEN 1 AND 2 AND NOT b", 2*maxDepth),
		"SELECT CASE" + strings.Repeat(" WHEN a = 1 THEN 2", 2*maxDepth) + " END",
	} {
		parseOne(t, sql)
	}
}
