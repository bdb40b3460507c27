package differential

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// mismatch is a way in which Freshet is wrong.
type mismatch struct {
	// kind is what the shrinker preserves.
	kind, detail string
	// step is the index of the step after which it showed.
	step int
}

func mismatchf(kind, format string, arguments ...any) *mismatch {
	return &mismatch{kind: kind, detail: fmt.Sprintf(format, arguments...)}
}

// of says what was being read. It passes nil through.
func (m *mismatch) of(what, name string) *mismatch {
	if m != nil {
		m.kind, m.detail = what+": "+m.kind, what+" "+name+": "+m.detail
	}
	return m
}

func compareErrors(got, want *result, f failures) *mismatch {
	excused := func(r *result) bool { return f.allows(r.code) || f.byPlan && !r.failed() }
	if got.code == want.code || excused(got) && excused(want) {
		return nil
	}
	return mismatchf("error "+got.code+" for "+want.code, "Freshet gives %s, PostgreSQL %s", got.outcome(), want.outcome())
}

// compareAnswers checks Freshet's result for q, and its order too if inOrder.
func compareAnswers(q *query, got *result, want *answer, inOrder bool) *mismatch {
	if got.failed() || want.failed() {
		return compareErrors(got, want.result, q.failures)
	}
	if !slices.Equal(got.columns, want.columns) {
		return mismatchf("columns", "the names, type OIDs and modifiers are %v, and PostgreSQL's %v", got.columns, want.columns)
	}
	columns := make(scope, len(got.columns))
	for i, c := range got.columns {
		columns[i] = q.columns[slices.IndexFunc(q.columns, func(e expression) bool { return e.sql == c.name })]
	}
	gotRows, wantRows := normalize(got.rows, columns), normalize(want.rows, columns)
	if m := compareBags(gotRows.bag(), wantRows.bag(), "PostgreSQL"); m != nil {
		return m
	}
	if !inOrder {
		gotRows.sort()
		wantRows.sort()
	}
	for i, row := range gotRows {
		if row.exact != wantRows[i].exact {
			return mismatchf("order", "row %d is (%s), and PostgreSQL's (%s)", i+1, row.exact, wantRows[i].exact)
		}
		for j, column := range columns {
			value, wanted := row.values[j], wantRows[i].values[j]
			if column.tolerance > 0 && !near(value, wanted, column.tolerance) {
				return mismatchf("rows", "%s is %s in (%s), and PostgreSQL's %s", column.sql, spell(value), row.exact, spell(wanted))
			}
			if present := want.candidates[column.sql]; present != nil && !present[value] {
				return mismatchf("spelling", "%s is %s, which is not among its inputs", column.sql, value)
			}
		}
	}
	return nil
}

// normalRow has, as exact, the text of all that must agree in a row.
type normalRow struct {
	exact  string
	values []string
	// approximate has the other values, rounded to within their tolerance, to pair rows that differ only in those.
	approximate []float64
}

type normalRows []normalRow

func normalize(rows [][]string, columns scope) normalRows {
	normal := make(normalRows, len(rows))
	exact := make([]string, len(columns))
	for i, row := range rows {
		for j, column := range columns {
			switch exact[j] = row[j]; {
			case column.tolerance > 0:
				exact[j] = "~"
				value, err := strconv.ParseFloat(row[j], 64)
				if err != nil {
					value = -math.MaxFloat64
				}
				normal[i].approximate = append(normal[i].approximate, math.Round(math.Asinh(value)*1.954/column.tolerance))
			case column.open && row[j] != null:
				exact[j] = column.typ.canonical(row[j])
			}
		}
		normal[i].exact, normal[i].values = rowText(exact), row
	}
	return normal
}

func (rows normalRows) sort() {
	slices.SortFunc(rows, func(a, b normalRow) int {
		return cmp.Or(strings.Compare(a.exact, b.exact), slices.Compare(a.approximate, b.approximate))
	})
}

func (rows normalRows) bag() bag {
	b := make(bag, len(rows))
	for _, row := range rows {
		b[row.exact]++
	}
	return b
}

func near(a, b string, tolerance float64) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && math.Abs(x-y) <= tolerance*max(1, min(math.Abs(x), math.Abs(y)))
}

// bag counts rows by their text. It holds no zeros.
type bag map[string]int64

func rowText(row []string) string { return strings.Join(row, " | ") }

func bagOf(rows [][]string) bag {
	b := make(bag, len(rows))
	for _, row := range rows {
		b[rowText(row)]++
	}
	return b
}

func (b bag) add(row string, diff int64) {
	if b[row] += diff; b[row] == 0 {
		delete(b, row)
	}
}

func compareBags(got, want bag, authority string) *mismatch {
	const shown = 8
	if maps.Equal(got, want) {
		return nil
	}
	all := maps.Clone(got)
	maps.Copy(all, want)
	var lines []string
	for _, row := range slices.Sorted(maps.Keys(all)) {
		if got[row] != want[row] {
			lines = append(lines, fmt.Sprintf("  (%s) %d times, and %d in %s", strings.ReplaceAll(row, null, "NULL"), got[row], want[row], authority))
		}
	}
	return mismatchf("rows", "%d rows differ\n%s", len(lines), strings.Join(lines[:min(shown, len(lines))], "\n"))
}
