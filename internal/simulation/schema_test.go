package simulation

import (
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Items 1 and 2 are nobody's, and never change: other rows collide with them.
const inputs = `
	CREATE TABLE items (id int PRIMARY KEY, code int, grp int, val int, tag text, at timestamptz);
	INSERT INTO items VALUES (1, -1, 1, 1, 'a', '2025-01-01 00:00:00.5'), (2, -2, 1, 2, 'b', '2025-01-01 00:00:00.5');
	CREATE TABLE links (owner int, src int, dst int);
	CREATE TABLE bursts (k int, n int);
	CREATE TABLE pulse (beats int);
	INSERT INTO pulse VALUES (0);
	CREATE SOURCE orders (n int, k int, at timestamptz) FROM feed;
	CREATE SOURCE clicks (n int, k int, at timestamptz) FROM feed WITH (keep = 'none', lateness = '1 minute', time_column = 'at');`

type view struct {
	name, options, query string
}

func (v view) definition() string {
	return fmt.Sprintf("MATERIALIZED VIEW %s %s AS %s", v.name, v.options, v.query)
}

var (
	totals = view{name: "totals", options: "WITH (retain = '30 days')", query: "SELECT grp, count(*) AS n, sum(val) AS total, max(id) AS last FROM items GROUP BY grp"}
	// ratios is an error while an item's val is zero.
	ratios = view{name: "ratios", query: "SELECT id, 1000 / val AS ratio FROM items WHERE grp < 2"}
	// pairs fails at a burst.
	pairs        = view{name: "pairs", options: "WITH (work_limit = 200)", query: "SELECT count(*) AS n, sum(a.n * b.n) AS total FROM bursts a JOIN bursts b USING (k)"}
	lastingViews = []view{totals, ratios}
)

// clickViews have to be there before the first click. A world has one of them.
var clickViews = []view{
	{name: "clicked", query: "SELECT window_start, count(*), sum(n), max(k) FROM tumble(clicks, at, interval '2 minutes') GROUP BY 1"},
	{name: "clicked", query: `SELECT a.k, count(*), sum(b.n - a.n) FROM clicks a JOIN clicks b
		ON a.k = b.k AND b.at BETWEEN a.at AND a.at + interval '1 minute' GROUP BY 1`},
	{name: "clicked", query: "SELECT k, window_start, window_end, count(*) FROM session(clicks, at, interval '45 seconds', k) GROUP BY 1, 2, 3"},
}

const sharers = 3

// passingViews come and go. The first are the sharers, which join the same columns by the same keys, so each uses the arrangements of the one before.
var passingViews = []view{
	{name: "sharer_inner", query: "SELECT dst, count(*), sum(val) FROM items JOIN links ON grp = src GROUP BY dst"},
	{name: "sharer_left", query: "SELECT dst, count(*), max(val) FROM items LEFT JOIN links ON grp = src GROUP BY dst"},
	{name: "sharer_full", query: "SELECT val, dst FROM items FULL JOIN links ON grp = src"},
	{name: "recent", query: "SELECT grp, count(*), sum(id) FROM items WHERE at > now() - interval '1 minute' GROUP BY grp"},
	{name: "best", query: "SELECT * FROM (SELECT grp, id, tag, row_number() OVER (PARTITION BY grp ORDER BY val, id) AS place FROM items) r WHERE place <= 3"},
	{name: "reachable", query: "WITH RECURSIVE r (a, b) AS (SELECT src, dst FROM links UNION SELECT a, dst FROM r JOIN links ON b = src) SELECT * FROM r"},
	{name: "linked", query: "SELECT id FROM items WHERE EXISTS (SELECT FROM links WHERE src = val % 8) AND NOT EXISTS (SELECT FROM links WHERE dst = grp AND src = 0)"},
	{name: "running", query: "SELECT id, sum(val) OVER (PARTITION BY grp ORDER BY id ROWS 2 PRECEDING), lag(val) OVER (PARTITION BY grp ORDER BY id) FROM items"},
	{name: "spread", query: "SELECT count(DISTINCT val), min(tag), avg(val::numeric), var_pop(val), percentile_disc(0.5) WITHIN GROUP (ORDER BY val) FROM items"},
	{name: "listed", query: "SELECT grp, string_agg(val::text, ',' ORDER BY id) FROM items GROUP BY grp"},
	{name: "nearby", query: "SELECT n, count(*) FROM orders JOIN items ON k = grp AND val BETWEEN n % 50 AND n % 50 + 9 GROUP BY n"},
	{name: "preceding", query: "SELECT n, (SELECT id FROM items WHERE grp = k AND val <= n % 50 ORDER BY val DESC, id LIMIT 1) FROM orders"},
	{name: "visits", query: "SELECT grp, window_start, window_end, count(*) FROM session(items, at, interval '5 seconds', grp) GROUP BY 1, 2, 3"},
	{name: "leaders", query: "SELECT grp, total FROM totals ORDER BY total DESC, grp LIMIT 3"},
	{name: "unmatched", query: "SELECT id, dst FROM items LEFT JOIN links ON grp = src AND (val + dst) % 3 = 0"},
	{name: "leftover", query: "SELECT val % 8 AS k FROM items EXCEPT ALL SELECT k FROM orders"},
}

// statefulOperators must each be checked after some recovery.
var statefulOperators = []string{
	"input", "arrange", "inner join", "left join", "full join", "semi join", "anti join", "count matches", "range join", "as-of join",
	"reduce", "ordered reduce", "top-k", "window", "sessions", "threshold", "recursion",
}

func (w *world) clickView() view { return clickViews[w.seed%uint64(len(clickViews))] }

func (l *life) setUp() {
	s := l.connect()
	defer s.close()
	script := "BEGIN;" + inputs
	for _, v := range append(slices.Clone(lastingViews), pairs) {
		script += "CREATE " + v.definition() + ";"
	}
	s.read(script + "COMMIT; CREATE " + l.clickView().definition() + "; ALTER SOURCE clicks RESUME")
	for range mostPassingViews {
		l.definer.changeViews(s)
		l.definer.changeSinks(s)
	}
	l.isSetUp = true
}

// checkView compares a view with its query, or with that over other inputs. Both may be a division by zero.
func (s *session) checkView(v view, with string) {
	want, err := s.try(with + v.query)
	if err != nil && sqlerr.From(err).Code == sqlerr.DivisionByZero {
		_, err = s.try("TABLE " + v.name)
		if s.counts.add(errorsChecked, 1); s.outcomeOf(v.name, err, sqlerr.DivisionByZero) == acknowledged {
			s.fail(fmt.Errorf("%s has rows, and its query is an error", v.name))
		}
	} else if s.outcomeOf(v.query, err) == acknowledged {
		s.expect("TABLE "+v.name, want)
		s.counts.add(viewsChecked, 1)
	}
}
