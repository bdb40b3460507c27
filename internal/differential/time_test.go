package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// firstTime is the clock when a scenario begins. It moves by whole hours, and by the
// time that the scenario takes, so it stays minutes away from every value.
var firstTime = time.Date(2024, 2, 28, 20, 7, 0, 0, time.UTC)

func (g *generator) advanceClock() *step {
	g.elapsed += time.Duration(g.between(1, 20)) * time.Hour
	// The definition makes an epoch, which ends by moving the clock.
	return &step{sql: "CREATE TABLE " + g.name("tick") + " (a int)", elapsed: g.elapsed}
}

// timeWindow reads a table through tumble, hop or session.
func (g *generator) timeWindow() *source {
	t := pick(g, g.tables)
	times := filter(t.columns, func(e expression) bool { return strings.HasPrefix(e.typ.name, "timestamp") })
	if len(times) == 0 {
		return nil
	}
	column, length := pick(g, times), func() string { return "interval '" + g.oneOf("1", "5", "12", "24", "36") + " hours'" }
	columns := append(slices.Clone(t.columns), expression{sql: "window_start", typ: column.typ}, expression{sql: "window_end", typ: column.typ})
	call, rows := "tumble(%s, %s, "+length()+")", t.rows
	switch g.IntN(4) {
	case 0:
		call, rows, columns[0].unique = "hop(%s, %s, "+length()+", interval '"+g.oneOf("12", "10", "24")+" hours')", 3*rows, false
	case 1, 2:
		call = "session(%s, %s, " + length() + g.oneOf("", ", "+pick(g, t.columns).sql) + ")"
	}
	return g.aliased(fmt.Sprintf(call, t.name, column.sql), columns, rows)
}

var sessionKey = regexp.MustCompile(`^session\(.*, (c\d)\)`)

// windowTotals groups by the windows of a table.
func (g *generator) windowTotals() *query {
	s := g.timeWindow()
	if s == nil {
		return nil
	}
	keys, rows := slices.Clone(s.columns[len(s.columns)-g.between(1, 2):]), " FROM "+s.sql
	if match := sessionKey.FindStringSubmatch(s.sql); match != nil {
		keys = append(keys, s.columns[match[1][1]-'0'].chosenAmong(rows))
	}
	var texts []string
	for _, key := range keys {
		texts = append(texts, key.sql)
	}
	calls := g.selectList(g.between(1, 3), func() expression { return g.aggregateCall(s.columns[:len(s.columns)-2], rows) })
	return g.selection(slices.Concat(keys, calls), rows+" GROUP BY "+strings.Join(texts, ", "), s.rows)
}

// definitions say in PostgreSQL's terms what it lacks, and give it the scenario's clock.
var definitions = []struct {
	call    *regexp.Regexp
	meaning string
}{
	{regexp.MustCompile(`now\(\)`), "current_setting('scenario.now')::timestamptz"},
	{regexp.MustCompile(`halved`), "pg_temp.halved"},
	{regexp.MustCompile(`current_date`), "current_setting('scenario.now')::date"},
	{regexp.MustCompile(`tumble\((\w+), (\w+), (interval '[^']*')\)`), "hop($1, $2, $3, $3)"},
	{regexp.MustCompile(`hop\((\w+), (\w+), (interval '[^']*'), (interval '[^']*')\)`), `(
		SELECT $1.*, window_start, window_start + $3 AS window_end
		FROM $1, generate_series(0, 5) steps, LATERAL (SELECT date_bin($4, $2, '1970-01-01') - steps * $4 AS window_start) starts
		WHERE isfinite($2) AND $2 < window_start + $3)`},
	{regexp.MustCompile(`session\((\w+), (\w+), (interval '[^']*')\)`), "session($1, $2, $3, true)"},
	{regexp.MustCompile(`session\((\w+), (\w+), (interval '[^']*'), (\w+)\)`), `(
		SELECT (whole).*, min($2) OVER sessions AS window_start, max($2) OVER sessions + $3 AS window_end FROM (
			SELECT *, count(*) FILTER (WHERE follows IS NOT TRUE) OVER (PARTITION BY $4 ORDER BY $2) AS number FROM (
				SELECT *, $1 AS whole, $2 < lag($2) OVER (PARTITION BY $4 ORDER BY $2) + $3 AS follows FROM $1 WHERE isfinite($2)) marked) numbered
		WINDOW sessions AS (PARTITION BY $4, number))`},
}

func forPostgres(sql string) string {
	for _, d := range definitions {
		sql = d.call.ReplaceAllString(sql, d.meaning)
	}
	return sql
}

func setClock(elapsed time.Duration) string {
	return "SET scenario.now = " + quote(firstTime.Add(elapsed).Format(time.RFC3339))
}
