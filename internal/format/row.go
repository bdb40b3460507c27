package format

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// appendNext puts the next record in p as rows or as a reject, and reports
// whether there was one. This is the careful path, which reads any record.
func (d *Decoder) appendNext(p *Piece) (found bool, err error) {
	if found, err := d.reader.next(); !found {
		return false, err
	}
	record, rows := &d.reader.record, p.Rows.Len()
	problem := record.problem
	if d.spec.Envelope == Debezium {
		problem = d.appendEvent(p.Rows, record)
	} else if problem == "" {
		problem = d.appendRow(p.Rows, record)
	}
	switch {
	case d.reader.err != nil:
		return false, d.reader.err
	case problem != "":
		p.Rows.Truncate(rows)
		raw := bytes.TrimRight(record.raw, "\r\n")
		p.Rejects = append(p.Rejects, Reject{record.line, Printable(problem), Printable(string(raw))})
		return true, nil
	}
	for len(p.Lines) < p.Rows.Len() {
		p.Lines = append(p.Lines, record.line)
	}
	d.planPlain(record)
	return true, nil
}

func (d *Decoder) appendRow(rows *batch.Batch, r *record) (problem string) {
	if problem := d.locate(r); problem != "" {
		return problem
	}
	row := rows.Len()
	for i, field := range d.fields {
		v, column := &rows.Columns[i], &d.spec.Columns[i]
		if field >= 0 {
			if err := d.convert(v, &r.cells[field]); err != nil {
				return valueProblem(column, err)
			}
		} else {
			v.AppendValue(*cmp.Or(d.spec.defaultOf(i), &types.Null))
		}
		if column.NotNull && v.IsNull(row) {
			return nullProblem(column)
		}
	}
	if d.spec.hidden > 0 && !d.spec.hasDiff(rows, row) {
		return diffProblem
	}
	rows.Diffs = append(rows.Diffs, 1)
	return ""
}

func valueProblem(column *types.Column, err error) string {
	return fmt.Sprintf("column %q: %v", column.Name, err)
}

func nullProblem(column *types.Column) string {
	return fmt.Sprintf("column %q has no value, and is NOT NULL", column.Name)
}

// locate sets fields for a record.
func (d *Decoder) locate(r *record) (problem string) {
	switch {
	case d.spec.Format == CSV:
		t := &d.reader.at.Table
		if d.fields = t.Fields; len(r.cells) < t.Least || len(r.cells) > t.Most {
			return fmt.Sprintf("expected %d fields, and found %d", t.Most, len(r.cells))
		}
	case d.spec.Format == JSON && !d.spec.readsValues():
		return d.locateMembers(r)
	}
	return ""
}

// locateMembers lets the last of a repeated key win, as jsonb does, and a key
// spelled as its column win over one that is only like it.
func (d *Decoder) locateMembers(r *record) (problem string) {
	for i := range d.fields {
		d.fields[i] = -1
	}
	matched, changeLog := len(r.cells) == 0, uint8(0)
	for i := range r.cells {
		key := d.keys.match(i, r.cells[i].name)
		if changeLog |= key.changeLog; key.column < 0 {
			continue
		}
		matched = matched || key.column < len(d.spec.ownColumns())
		if earlier := d.fields[key.column]; earlier >= 0 && !key.exact {
			other := &d.keys.recent[earlier]
			if other.exact {
				continue
			}
			if other.key != key.key && !hasKey(r, d.spec.Columns[key.column].Name) {
				return fmt.Sprintf("the keys %q and %q both fit one column: declare it in double quotes, as one is spelled",
					other.key, key.key)
			}
		}
		d.fields[key.column] = i
	}
	switch {
	case changeLog == 3 && d.spec.refusesChangeLog():
		return changeLogProblem
	case !matched:
		return "the object has none of the source's columns"
	}
	return ""
}

func hasKey(r *record, name string) bool {
	for i := range r.cells {
		if string(r.cells[i].name) == name {
			return true
		}
	}
	return false
}
