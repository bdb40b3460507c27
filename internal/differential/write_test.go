package differential

import (
	"fmt"
	"slices"
	"strings"
)

// write draws a statement whose outcome does not depend on the order of the rows.
func (g *generator) write() *step {
	t := pick(g, g.tables)
	if largest := g.tables[0]; largest.rows > smallTable && g.chance(30) {
		t = largest
	}
	g.beginStatement(nowhere)
	g.failures.add(duplicateKey, missingParent, checkViolation)
	s := produce(g, []production[step]{
		{8, func() *step { return g.insert(t, g.newRows(t, g.batchSize(t))) }},
		{3, func() *step { return g.copyIn(t, g.newRows(t, g.batchSize(t))) }},
		{1, func() *step { return g.insertSelect(t) }},
		{7, func() *step { return g.update(t) }},
		{3, func() *step { return g.updateKey(t) }},
		{5, func() *step { return &step{sql: "DELETE FROM " + t.name + g.someRows(t)} }},
		{2, func() *step { return g.spoiledRows(t) }},
		{4, func() *step { return g.upsert(t) }},
		{3, func() *step { return g.joinedWrite(t) }},
	})
	if !s.copies() && g.chance(25) {
		s.suffix += " RETURNING " + t.name + ".*"
	}
	s.failures = g.failures
	return s
}

// turnOver replaces some of a table's rows by statements that do not fail.
func (g *generator) turnOver(t *table) []*step {
	g.beginStatement(nowhere)
	parts := max(4, t.rows/pick(g, []int{5, 5, 50}))
	fresh := g.insert(t, g.newRows(t, max(2, t.rows/parts)))
	fresh.suffix = " ON CONFLICT DO NOTHING"
	fresh.failures.add(missingParent, checkViolation)
	steps := []*step{{sql: fmt.Sprintf("DELETE FROM %s WHERE abs(coalesce(c0, 0) %% %d) = %d", t.name, parts, g.IntN(parts))}, fresh}
	if t.rows == smallTable && g.chance(3) && !slices.ContainsFunc(g.tables, func(child *table) bool { return child.parent == t }) {
		steps[0].sql = "TRUNCATE " + t.name
	}
	if t.parent != nil {
		steps = append(steps, &step{sql: fmt.Sprintf("UPDATE %s SET c1 = (SELECT max(c0) FROM %s p WHERE p.c0 <= %[1]s.c0) WHERE c1 IS NULL", t.name, t.parent.name)})
	}
	return steps
}

// upsert proposes rows with keys that differ, some of which are taken.
func (g *generator) upsert(t *table) *step {
	if !t.unique {
		return nil
	}
	rows, first := g.newRows(t, g.between(1, 4)), g.IntN(t.nextID+1)
	for i := range rows {
		rows[i][0] = fmt.Sprint(first + i)
	}
	t.nextID = max(t.nextID, first+len(rows))
	s, column := g.insert(t, rows), pick(g, t.columns[1:]).sql
	s.suffix = fmt.Sprintf(" ON CONFLICT (c0) DO UPDATE SET %s = excluded.%[1]s", column) + g.oneOf("", " WHERE "+t.name+".c0 % 2 = 0")
	return s
}

// joinedWrite updates or deletes by another table, which gives a row at most one value.
func (g *generator) joinedWrite(t *table) *step {
	other, ints := pick(g, g.tables).name, filter(t.columns[1:], func(e expression) bool { return e.typ.name == "int4" })
	if len(t.key) > 0 && !t.unique || len(ints) == 0 || g.chance(40) {
		return &step{sql: fmt.Sprintf("DELETE FROM %s USING %s o WHERE o.c0 %% 16 = %[1]s.c0 %% 16 AND o.c0 %% 4 = %[3]d", t.name, other, g.IntN(4))}
	}
	return &step{sql: fmt.Sprintf("UPDATE %s SET %s = o.n FROM (SELECT c0 %% 3 AS k, count(*) %% 5 AS n FROM %s GROUP BY 1) o WHERE o.k = %[1]s.c0 %% 7",
		t.name, pick(g, ints).sql, other)}
}

// alter changes a table under its views, and changes it back.
func (g *generator) alter() *step {
	t := pick(g, g.tables)
	return &step{sql: fmt.Sprintf(g.oneOf(
		"ALTER TABLE %[1]s ADD spare int DEFAULT 5; UPDATE %[1]s SET spare = c0; ALTER TABLE %[1]s DROP spare",
		"ALTER TABLE %[1]s RENAME c1 TO other; ALTER TABLE %[1]s RENAME c2 TO c1; ALTER TABLE %[1]s RENAME c1 TO c2; ALTER TABLE %[1]s RENAME other TO c1",
		"ALTER TABLE %[1]s ADD CONSTRAINT passing CHECK (c0 <> -70000); ALTER TABLE %[1]s DROP CONSTRAINT passing",
	), t.name)}
}

func (g *generator) batchSize(t *table) int {
	switch {
	case len(t.key) > 0 && !t.serial || g.chance(30):
		return 1
	case t.rows > smallTable && g.chance(50):
		return t.rows / 4
	}
	return g.between(2, 6)
}

func (g *generator) insert(t *table, rows [][]string) *step {
	s := &step{sql: "INSERT INTO " + t.name + " VALUES"}
	for _, row := range rows {
		values := make([]string, len(row))
		for i, value := range row {
			switch {
			case t.details[i].hasDefault && i > 0 && g.chance(20):
				values[i] = "DEFAULT"
			default:
				values[i] = spell(value)
			}
		}
		s.rows = append(s.rows, "("+strings.Join(values, ", ")+")")
	}
	return s
}

func spell(value string) string {
	if value == null {
		return "NULL"
	}
	return quote(value)
}

var copyEscapes = strings.NewReplacer(null, `\N`, `\`, `\\`, "\n", `\n`, "\t", `\t`)

func (g *generator) copyIn(t *table, rows [][]string) *step {
	s := &step{sql: "COPY " + t.name + " FROM STDIN"}
	separator, encode := "\t", copyEscapes.Replace
	if g.chance(50) {
		s.sql += " WITH (FORMAT csv)"
		separator, encode = ",", func(value string) string {
			if value == null {
				return ""
			}
			return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
	}
	for _, row := range rows {
		fields := make([]string, len(row))
		for i, value := range row {
			fields[i] = encode(value)
		}
		s.rows = append(s.rows, strings.Join(fields, separator))
	}
	return s
}

// insertSelect orders by text, since rows that are merely equal must not tie.
func (g *generator) insertSelect(t *table) *step {
	var order []string
	for _, column := range t.columns {
		order = append(order, column.sql+"::text")
	}
	return &step{sql: fmt.Sprintf("INSERT INTO %[1]s SELECT * FROM %[1]s%s ORDER BY %s LIMIT 3", t.name, g.someRows(t), strings.Join(order, ", "))}
}

// spoiledRows ends good rows with one that fails the statement.
func (g *generator) spoiledRows(t *table) *step {
	rows := g.newRows(t, 1+g.batchSize(t))
	last := rows[len(rows)-1]
	switch required := slices.IndexFunc(t.details, func(d columnDetails) bool { return d.notNull }); {
	case len(t.key) > 0 && g.chance(50):
		copy(last, rows[0])
	case required >= 0 && g.chance(50):
		last[required] = null
		g.failures.add(nullViolation)
	default:
		last[0] = "many"
		g.failures.add(invalidText)
	}
	return pick(g, []func(*table, [][]string) *step{g.insert, g.copyIn})(t, rows)
}

// someRows draws a WHERE clause, or seldom none.
func (g *generator) someRows(t *table) string {
	switch shape, column := g.IntN(30), pick(g, t.columns); {
	case shape == 0:
		return ""
	case shape < 8:
		qualified := slices.Clone(t.columns)
		for i := range qualified {
			qualified[i].sql = t.name + "." + qualified[i].sql
		}
		return " WHERE " + g.condition(qualified)
	case shape < 14:
		return fmt.Sprintf(" WHERE abs(c0 %% 4) = %d", g.IntN(4))
	case shape < 19 && t.serial:
		return fmt.Sprint(" WHERE c0 = ", g.IntN(t.nextID+1))
	default:
		return " WHERE " + column.sql + " = " + quote(pick(g, column.typ.common))
	}
}

func (g *generator) update(t *table) *step {
	var assignments []string
	for _, i := range g.Perm(len(t.columns))[:g.between(1, 2)] {
		if slices.Contains(t.key, i) || t.columns[i].unique {
			continue
		}
		value := spell(g.cell(t, i))
		if g.chance(40) {
			g.mayFail = g.chance(30)
			value = g.expression(t.columns, t.columns[i].typ, 2, true).sql
			g.mayFail = false
			g.failures.add(nullViolation, tooLong, outOfRange)
		}
		assignments = append(assignments, t.columns[i].sql+" = "+value)
	}
	if len(assignments) == 0 {
		return nil
	}
	return &step{sql: "UPDATE " + t.name + " SET " + strings.Join(assignments, ", ") + g.someRows(t)}
}

// updateKey never moves a row to a key that another is leaving: PostgreSQL
// checks each row as it goes, so that would fail in some orders.
func (g *generator) updateKey(t *table) *step {
	if t.serial && g.chance(60) {
		return &step{sql: fmt.Sprintf("UPDATE %s SET c0 = -1 - c0 WHERE c0 %s 0 AND c0 %% %d = 0", t.name, g.oneOf(">=", ">=", "<"), g.between(1, 4))}
	}
	if len(t.key) == 0 {
		return nil
	}
	column := pick(g, t.key)
	return &step{sql: fmt.Sprintf("UPDATE %s SET c%d = %s%s", t.name, column, spell(g.cell(t, column)), g.someRows(t))}
}
