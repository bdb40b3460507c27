package differential

import (
	"fmt"
	"slices"
	"strings"
)

// record is a step with what PostgreSQL made of it.
type record struct {
	*step
	outcome *answer
	// answers has one for each live view, unless the views are not to be read.
	answers []*answer
}

// answer is PostgreSQL's result.
type answer struct {
	*result
	view *view
	// candidates has, by name, the spellings that an open column can take.
	candidates map[string]map[string]bool
}

// consult runs a scenario on PostgreSQL, where every view is a plain one. An
// error means that the scenario is at fault.
func consult(url string, steps []*step) ([]record, error) {
	c, err := connect(url)
	if err != nil {
		return nil, err
	}
	defer c.hangUp()
	// Temporary objects keep scenarios apart, and go with the connection.
	if r := c.run("SET search_path = pg_temp; " + setClock(0)); r.failed() {
		return nil, fmt.Errorf("cannot set up PostgreSQL: %s", r.outcome())
	}
	var records []record
	var views []*view
	for _, s := range steps {
		rec := record{step: s}
		if rec.outcome, err = perform(c, s); err != nil {
			return nil, err
		}
		if s.creates != nil {
			views = append(views, s.creates)
		}
		if s.drops != "" {
			gone := cascade(s.drops, views)
			views = filter(views, func(v *view) bool { return !slices.Contains(gone, v.name) })
		}
		if s.asks == nil && !c.aborted() && (!s.unread || !c.inTransaction()) {
			for _, v := range views {
				a, err := ask(c, v.query)
				if err != nil {
					return nil, err
				}
				a.view, rec.answers = v, append(rec.answers, a)
			}
		}
		records = append(records, rec)
	}
	return records, nil
}

const abortedTransaction = "25P02"

func perform(c client, s *step) (*answer, error) {
	sql := forPostgres(s.text())
	switch {
	case s.elapsed > 0:
		return &answer{result: c.run(setClock(s.elapsed) + "; " + sql)}, nil
	case c.inTransaction() && (s.creates != nil || s.drops != "" || s.freshetOnly):
		return nil, fmt.Errorf("a definition inside a transaction: %s", sql)
	case s.freshetOnly:
		return &answer{result: &result{}}, nil
	case s.asks != nil && !c.aborted():
		return ask(c, s.asks)
	}
	r := c.runStep(s, strings.Replace(sql, " MATERIALIZED VIEW ", " VIEW ", 1))
	if r.failed() && !strings.HasPrefix(r.code, "22") && !strings.HasPrefix(r.code, "23") && r.code != abortedTransaction {
		return nil, fmt.Errorf("PostgreSQL gives %s for %s", r.outcome(), sql)
	}
	return &answer{result: r}, nil
}

func ask(c client, q *query) (*answer, error) {
	run := func(sql string) *result {
		if c.inTransaction() && q.failures.possible() {
			c.run("SAVEPOINT reading")
			defer c.run("ROLLBACK TO reading")
		}
		return c.runPrepared(forPostgres(sql))
	}
	a := &answer{result: run(q.sql), candidates: map[string]map[string]bool{}}
	if a.failed() && !q.failures.allows(a.code) {
		return nil, fmt.Errorf("PostgreSQL gives %s for %s", a.outcome(), q.sql)
	}
	for _, column := range q.columns {
		if column.candidates == "" || len(a.rows) == 0 || !slices.ContainsFunc(a.columns, func(c resultColumn) bool { return c.name == column.sql }) {
			continue
		}
		found := run("SELECT DISTINCT format('%s', spelling) FROM (" + column.candidates + ") found (spelling) WHERE spelling IS NOT NULL")
		if q.failures.allows(found.code) {
			continue
		}
		if found.failed() {
			return nil, fmt.Errorf("PostgreSQL gives %s for %s", found.outcome(), column.candidates)
		}
		a.candidates[column.sql] = map[string]bool{null: true}
		for _, row := range found.rows {
			a.candidates[column.sql][row[0]] = true
		}
	}
	return a, nil
}
