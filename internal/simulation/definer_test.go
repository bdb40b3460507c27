package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const mostPassingViews, mostSinks = 4, 3

// Besides those of views, indexes and sinks, a schema has these names while the column or the rows are there.
const extraColumn, burst = "extra", "burst"

var indexes = map[string]string{
	"by_group": "INDEX by_group ON items (grp)",
	"by_code":  "UNIQUE INDEX by_code ON items (code)",
	"by_total": "INDEX by_total ON totals (n)",
}

// schema names what there is of all that comes and goes, the oldest first.
type schema []string

func (s schema) has(name string) bool    { return slices.Contains(s, name) }
func (s schema) with(name string) schema { return append(slices.Clone(s), name) }

func (s schema) without(name string) schema {
	return slices.DeleteFunc(slices.Clone(s), func(other string) bool { return other == name })
}

func (s schema) views() []view {
	return slices.DeleteFunc(slices.Clone(passingViews), func(v view) bool { return !s.has(v.name) })
}

func (s schema) sinks() []sinkKind {
	return slices.DeleteFunc(slices.Clone(sinkKinds), func(k sinkKind) bool { return !s.has(k.name) })
}

// definer changes the schema while the others write.
type definer struct {
	random *rand.Rand
	// has is what is acknowledged, and mayHave what a statement of unknown outcome would make of it.
	has     schema
	mayHave *schema
	// next is the turn of passingViews.
	next int
	// mayHaveFailed says that there has been a burst since pairs was last built.
	mayHaveFailed bool
}

func (d *definer) act(s *session) {
	if d.mayHave != nil {
		return
	}
	pick(d.random, d.changeViews, d.changeViews, d.changeViews, d.changeViews, d.cancelFill, d.changeSinks, d.changeSinks,
		d.changeIndexes, d.alterTable, d.overwork, d.overwork, d.checkpoint)(s)
}

func (d *definer) define(ctx context.Context, s *session, sql string, next schema, allowed ...sqlerr.Code) outcome {
	s.defining.Store(true)
	defer s.defining.Store(false)
	result := s.write(ctx, sql, allowed...)
	switch result {
	case acknowledged:
		d.has = next
		s.counts.add(definitions, 1)
	case unknown:
		d.mayHave = &next
	}
	return result
}

func (d *definer) nextView() view {
	if sharer := pick(d.random, passingViews[:sharers]...); len(d.has) > mostPassingViews && !d.has.has(sharer.name) && d.random.IntN(2) == 0 {
		return sharer
	}
	for ; ; d.next++ {
		if v := passingViews[d.next%len(passingViews)]; !d.has.has(v.name) {
			return v
		}
	}
}

func (d *definer) changeViews(s *session) {
	added, present := d.nextView(), d.has.views()
	if len(present) < mostPassingViews {
		d.define(s.ctx, s, "CREATE "+added.definition(), d.has.with(added.name))
		return
	}
	oldest := d.has[slices.IndexFunc(d.has, func(name string) bool {
		return slices.ContainsFunc(present, func(v view) bool { return v.name == name })
	})]
	drop, rest := "DROP MATERIALIZED VIEW "+oldest, d.has.without(oldest)
	isSharer := func(name string) bool { return strings.HasPrefix(name, "sharer") }
	switch d.next++; d.random.IntN(5) {
	case 0:
		again := pick(d.random, present...)
		d.define(s.ctx, s, "BEGIN; DROP MATERIALIZED VIEW "+again.name+"; CREATE "+again.definition()+"; COMMIT", d.has.without(again.name).with(again.name))
	case 1:
		d.define(s.ctx, s, "BEGIN; CREATE "+added.definition()+"; "+drop+"; COMMIT", rest.with(added.name))
	default:
		d.next--
		if d.define(s.ctx, s, drop, rest) == acknowledged && isSharer(oldest) && slices.ContainsFunc(rest, isSharer) {
			s.counts.add(ownersDropped, 1)
		}
	}
}

func (d *definer) cancelFill(s *session) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer time.AfterFunc(time.Duration(d.random.IntN(3000))*time.Microsecond, cancel).Stop()
	added := d.nextView()
	if d.define(ctx, s, "CREATE "+added.definition(), d.has.with(added.name), sqlerr.QueryCanceled) == refused {
		s.counts.add(fillsCancelled, 1)
	}
}

func (d *definer) changeSinks(s *session) {
	switch kind, present := pick(d.random, sinkKinds...), d.has.sinks(); {
	case !d.has.has(kind.name) && len(present) < mostSinks:
		d.define(s.ctx, s, fmt.Sprintf("CREATE SINK %s FROM %s INTO %s '%s'", kind.name, kind.from, kind.connector, s.destinations.create(kind)), d.has.with(kind.name))
	case d.has.has(kind.name):
		d.define(s.ctx, s, "DROP SINK "+kind.name, d.has.without(kind.name))
	}
}

func (d *definer) changeIndexes(s *session) {
	switch name := pick(d.random, "by_group", "by_code", "by_total", ""); {
	case name == "":
		if d.define(s.ctx, s, "CREATE UNIQUE INDEX impossible ON items (grp)", d.has, sqlerr.UniqueViolation) == acknowledged {
			s.fail(errors.New("a unique index was made of equal keys"))
		}
	case d.has.has(name):
		d.define(s.ctx, s, "DROP INDEX "+name, d.has.without(name))
	default:
		d.define(s.ctx, s, "CREATE "+indexes[name], d.has.with(name))
	}
}

func (d *definer) alterTable(s *session) {
	if d.has.has(extraColumn) {
		d.define(s.ctx, s, "ALTER TABLE items DROP COLUMN extra", d.has.without(extraColumn))
	} else {
		d.define(s.ctx, s, "ALTER TABLE items ADD COLUMN extra int DEFAULT 7", d.has.with(extraColumn))
	}
}

// overwork takes pairs one step round: a burst fails it, the burst goes, and it is built again.
func (d *definer) overwork(s *session) {
	switch {
	case d.has.has(burst):
		d.define(s.ctx, s, "DELETE FROM bursts WHERE k = 0", d.has.without(burst))
	case d.mayHaveFailed:
		if d.define(s.ctx, s, "REFRESH MATERIALIZED VIEW pairs", d.has) == acknowledged {
			d.mayHaveFailed = false
			s.counts.add(refreshes, 1)
		}
	default:
		d.mayHaveFailed = true
		if d.define(s.ctx, s, "INSERT INTO bursts SELECT n / 40, n FROM generate_series(0, 40) n", d.has.with(burst)) != acknowledged {
			return
		}
		if _, err := s.try("TABLE pairs"); s.outcomeOf("pairs", err, sqlerr.ProgramLimitExceeded) == acknowledged {
			s.fail(errors.New("pairs has passed its work_limit, and has not failed"))
		}
	}
}

func (d *definer) checkpoint(s *session) { s.write(s.ctx, "CHECKPOINT") }

const schemaQuery = `
	SELECT name FROM freshet.views WHERE name NOT IN ('totals', 'ratios', 'pairs', 'clicked');
	SELECT name FROM freshet.sinks;
	SHOW INDEXES;
	SELECT 'burst' FROM bursts WHERE k = 0 HAVING count(*) > 0`

func (d *definer) check(s *session) {
	got, ok := s.read(schemaQuery)
	extras, err := s.try("SELECT DISTINCT extra FROM items")
	if s.outcomeOf(extraColumn, err, sqlerr.UndefinedColumn) == unknown || !ok {
		return
	}
	if slices.Equal(extras, []string{"7"}) {
		got = append(got, extraColumn)
	}
	if d.mayHave != nil && difference(got, *d.mayHave) == "" {
		d.has = *d.mayHave
	}
	if d.mayHave = nil; difference(got, d.has) != "" {
		s.fail(fmt.Errorf("%w: the schema has %s", errLoss, difference(got, d.has)))
		return
	}
	for _, v := range slices.Concat(lastingViews, d.has.views()) {
		s.checkView(v, "")
	}
	if _, err := s.try("TABLE pairs"); d.mayHaveFailed && err != nil && sqlerr.From(err).Code == sqlerr.ProgramLimitExceeded {
		s.counts.add(failuresChecked, 1)
	} else {
		s.checkView(pairs, "")
	}
	d.checkIndexes(s)
	for _, kind := range d.has.sinks() {
		s.destinations.check(s, kind)
	}
}

func (d *definer) checkIndexes(s *session) {
	if group := 2 + d.random.IntN(groups-2); d.has.has("by_group") {
		var want []string
		for _, w := range s.writers {
			want = append(want, w.has.itemRows(func(i item) bool { return i.grp == group })...)
		}
		s.expect(fmt.Sprintf("SELECT %s FROM items WHERE grp = %d", itemColumns, group), want)
	}
	if d.has.has("by_total") {
		if want, ok := s.read("SELECT * FROM totals WHERE n + 0 = (SELECT min(n) FROM totals)"); ok {
			s.expect("SELECT * FROM totals WHERE n = "+strings.Split(want[0], "|")[1], want)
		}
	}
	if d.has.has("by_code") && s.write(s.ctx, "INSERT INTO items (id, code) VALUES (3, -1)", sqlerr.UniqueViolation) == acknowledged {
		s.fail(errors.New("by_code has let a second row have its key"))
	}
}
