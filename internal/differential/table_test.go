package differential

import (
	"fmt"
	"slices"
	"strings"
)

// table is a relation that can be written. Its column c0 is an int4.
type table struct {
	relation
	details []columnDetails
	// key lists the columns of the primary key.
	key []int
	// serial says that c0 counts up from nextID, so that many rows fit under a key.
	serial bool
	nextID int
	// unique says that a constraint makes c0 so, and parent is the table that c1 refers to, if any.
	unique bool
	parent *table
}

type columnDetails struct{ notNull, modified, hasDefault bool }

// createTable draws a table for about so many rows.
func (g *generator) createTable(rows int, palette []*sqlType) *step {
	t := &table{relation: relation{name: g.name("t"), rows: rows}}
	width := g.between(3, 6)
	switch shape := g.IntN(10); {
	case shape < 4:
		t.key, t.serial, t.unique = []int{0}, true, true
	case shape == 4:
		t.key, t.serial = []int{2, 0}, true
	case shape == 5 && rows == smallTable:
		t.key = []int{1, 2}[g.IntN(2):]
	case shape == 6:
		t.serial, t.unique = true, true
	default:
		t.serial = rows > smallTable
	}
	var definitions []string
	for i := range width {
		column := expression{sql: fmt.Sprint("c", i), typ: pick(g, palette), unique: i == 0 && t.serial}
		if i == 0 || i == 1 && g.chance(50) {
			column.typ = typeNamed("int4")
		}
		details := columnDetails{notNull: g.chance(15), modified: column.typ.modified != "" && g.chance(25), hasDefault: g.chance(20)}
		definition := column.sql + " " + column.typ.name
		if details.modified {
			definition = column.sql + " " + column.typ.modified
		}
		if details.notNull {
			definition += " NOT NULL"
		}
		if details.hasDefault {
			definition += " DEFAULT " + quote(pick(g, column.typ.common))
		}
		details.notNull = details.notNull || slices.Contains(t.key, i)
		t.columns, t.details, definitions = append(t.columns, column), append(t.details, details), append(definitions, definition)
	}
	if len(t.key) > 0 {
		var names []string
		for _, i := range t.key {
			names = append(names, t.columns[i].sql)
		}
		definitions = append(definitions, "PRIMARY KEY ("+strings.Join(names, ", ")+")")
	}
	if t.unique && len(t.key) == 0 {
		definitions = append(definitions, "UNIQUE (c0)")
	}
	if g.chance(25) {
		definitions = append(definitions, "CHECK (c0 <> -3)")
	}
	if len(g.tables) > 0 && g.tables[0].unique && t.columns[1].typ.name == "int4" && !t.details[1].notNull && !t.details[1].hasDefault && g.chance(60) {
		t.parent = g.tables[0]
		definitions = append(definitions, "FOREIGN KEY (c1) REFERENCES "+t.parent.name+" (c0) ON DELETE "+
			g.oneOf("CASCADE", "SET NULL")+" ON UPDATE "+g.oneOf("CASCADE", "SET NULL", "NO ACTION"))
	}
	g.tables, g.relations = append(g.tables, t), append(g.relations, &t.relation)
	return &step{
		sql:     "CREATE TABLE " + t.name + " (" + strings.Join(definitions, ", ") + ")",
		creates: &view{name: t.name, query: &query{sql: "SELECT * FROM " + t.name, columns: t.columns}, table: true},
	}
}

// cell draws a value for a column, or null.
func (g *generator) cell(t *table, column int) string {
	switch details, typ := t.details[column], t.columns[column].typ; {
	case !details.notNull && g.chance(12):
		return null
	case details.modified:
		return pick(g, typ.common)
	case t.rows > smallTable && g.chance(40):
		// A hot key.
		return typ.common[1]
	default:
		return g.value(typ)
	}
}

// newRows draws rows with duplicates among them. A lone row may reuse a serial key.
func (g *generator) newRows(t *table, count int) [][]string {
	rows := make([][]string, count)
	for i := range rows {
		if i > 0 && (t.serial || len(t.key) == 0) && g.chance(15) {
			rows[i] = slices.Clone(rows[i-1])
		} else {
			for column := range t.columns {
				rows[i] = append(rows[i], g.cell(t, column))
			}
		}
		if t.parent != nil && count > 2 {
			// One row without a parent would fail them all.
			rows[i][1] = null
		}
		if t.serial && (count > 1 || t.nextID < smallTable/3 || g.chance(40)) {
			rows[i][0] = fmt.Sprint(t.nextID)
			t.nextID++
		}
	}
	return rows
}
