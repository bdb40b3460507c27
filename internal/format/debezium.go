package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// event is what one Debezium message says. A tombstone is the zero event.
type event struct {
	// before and after are JSON objects, or nil.
	before, after *cell
	// retracts says that the event replaces or deletes a row.
	retracts bool
	// truncates says that it removes all rows.
	truncates bool
	// op and source are those members, or nil.
	op, source *cell
	// schema is that of a row, or nil if the message has none.
	schema *connectSchema
}

// eventReader takes Debezium's JSON messages apart, wherever they come from.
// What it returns is valid until the same method is called again.
type eventReader struct {
	payload, row record
	// Messages repeat their schema, so the last is kept.
	schemaText    string
	whole, schema *connectSchema
}

// member returns the last member of a name, or nil if it is absent or null.
func (r *record) member(name string) *cell {
	for i := len(r.cells) - 1; i >= 0; i-- {
		if c := &r.cells[i]; string(c.name) == name {
			if c.kind == jsonNull {
				return nil
			}
			return c
		}
	}
	return nil
}

// readObject gives r the members of a value that a scanner has checked.
func readObject(r *record, value *cell) (problem string) {
	if r.reset(); value.kind != jsonNested || value.text[0] != '{' {
		return fmt.Sprintf("%q is not a JSON object", value.name)
	}
	s := scanner{record: r, data: value.text, final: true}
	s.object(0, 1)
	return r.problem
}

// members returns the fields of an event's before or after.
func (e *eventReader) members(image *cell) (_ *record, problem string) {
	problem = readObject(&e.row, image)
	return &e.row, problem
}

// read takes a message that is bare, or a payload with its schema.
func (e *eventReader) read(message *record) (change event, problem string) {
	switch {
	case string(bytes.TrimSpace(message.raw)) == "null":
		return event{}, ""
	case message.problem == notAnObject:
		return event{}, "the record is not a JSON object"
	case message.problem != "":
		return event{}, message.problem
	case message.member("op") == nil && hasKey(message, "payload"):
		payload := message.member("payload")
		if payload == nil {
			return event{}, ""
		}
		change.schema, problem = e.readSchema(message.member("schema"))
		if problem = cmp.Or(problem, readObject(&e.payload, payload)); problem != "" {
			return event{}, problem
		}
		message = &e.payload
	}
	op := message.member("op")
	if op == nil {
		return event{}, "the record has no op, so it is not a Debezium change event"
	}
	change.op, change.source = op, message.member("source")
	before, after := message.member("before"), message.member("after")
	for _, image := range [...]*cell{before, after} {
		// MongoDB's connector sends a document as a string.
		if image != nil && image.kind == jsonString && bytes.HasPrefix(image.text, []byte("{")) && checkDocument(image.text) == nil {
			image.kind = jsonNested
		}
	}
	switch string(op.text) {
	case "c", "r":
		change.after = after
	case "u":
		change.before, change.after, change.retracts = before, after, true
	case "d":
		if change.before, change.retracts = before, true; before == nil {
			return event{}, "the delete has no before, so its row is not known: give the upstream table a primary key, or REPLICA IDENTITY FULL"
		}
		return change, ""
	case "t":
		change.truncates = true
		return change, ""
	default:
		return event{}, fmt.Sprintf("the op %q is not one of c, r, u, d and t", excerpt(op.text))
	}
	if after == nil {
		return event{}, fmt.Sprintf("the event has the op %q, and no after", op.text)
	}
	return change, ""
}

func (e *eventReader) readSchema(text *cell) (_ *connectSchema, problem string) {
	if text == nil {
		return nil, ""
	}
	if string(text.raw) != e.schemaText {
		var envelope connectSchema
		if err := json.Unmarshal(text.raw, &envelope); err != nil {
			return nil, "the event's schema is not one of Kafka Connect"
		}
		// A schema without images is taken for that of the row.
		e.whole = &envelope
		e.schemaText, e.schema = string(text.raw), cmp.Or(envelope.field([]byte("after")), envelope.field([]byte("before")), e.whole)
	}
	return e.schema, ""
}

// appendEvent adds the row that a message retracts, and then the one that it inserts.
func (d *Decoder) appendEvent(rows *batch.Batch, message *record) (problem string) {
	change, problem := d.events.read(message)
	if d.notes != nil {
		*d.notes = Notes{Truncates: change.truncates, change: change}
	}
	switch {
	case problem != "":
	case change.truncates && d.notes == nil:
		problem = "the event truncates the table, which cannot be applied: remove it and the events before it"
	case change.before != nil && change.after != nil && d.lacksKey(change.before):
		// It has only the values that changed, so the key has not.
	case change.before != nil:
		problem = d.appendImage(rows, change.before, change.schema, -1)
	case change.retracts && len(d.spec.Key) == 0:
		problem = "the update has no before, so its old row is not known: give the source a PRIMARY KEY, " +
			"or the upstream table REPLICA IDENTITY FULL"
	}
	if problem == "" && change.after != nil {
		problem = d.appendImage(rows, change.after, change.schema, 1)
	}
	return problem
}

// appendImage reads only the key of a retracted row, if there is a key: in place
// of the other values, Debezium may write NULL, a zero or a placeholder.
func (d *Decoder) appendImage(rows *batch.Batch, image *cell, schema *connectSchema, diff int64) (problem string) {
	members, problem := d.events.members(image)
	if problem != "" {
		return problem
	}
	return d.appendMembers(rows, members, schema, diff)
}

// lacksKey reports whether the source has a key, and an image none of its columns.
func (d *Decoder) lacksKey(image *cell) bool {
	members, problem := d.events.members(image)
	return len(d.spec.Key) > 0 && problem == "" && d.locateMembers(members) == "" &&
		!slices.ContainsFunc(d.spec.Key, func(column int) bool { return column >= len(d.fields) || d.fields[column] >= 0 })
}

func (d *Decoder) appendMembers(rows *batch.Batch, members *record, schema *connectSchema, diff int64) (problem string) {
	if problem := d.locateMembers(members); problem != "" {
		return problem
	}
	for i, field := range d.fields {
		v, column, inKey := &rows.Columns[i], &d.spec.Columns[i], slices.Contains(d.spec.Key, i)
		switch {
		case diff < 0 && len(d.spec.Key) > 0 && !inKey:
			v.AppendNull()
			continue
		case field >= 0 && d.notes != nil && len(d.spec.Key) > 0 && !inKey && isPlaceholder(&members.cells[field]):
			v.AppendNull()
			d.notes.Unchanged = append(d.notes.Unchanged, i)
			continue
		case field >= 0:
			c := &members.cells[field]
			if err := d.convertEncoded(v, c, schema.field(c.name)); err != nil {
				return valueProblem(column, err)
			}
		default:
			v.AppendValue(*cmp.Or(d.spec.defaultOf(i), &types.Null))
		}
		if v.IsNull(rows.Len()) && (column.NotNull || inKey) {
			if diff < 0 && !inKey {
				return nullProblem(column) + ": if before has only the key, give the source a PRIMARY KEY, or the upstream table REPLICA IDENTITY FULL"
			}
			return nullProblem(column)
		}
	}
	rows.Diffs = append(rows.Diffs, diff)
	return ""
}
