package kafka

import (
	"fmt"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// event is a message of Debezium's, whose rows are those of its chunk from first up to end.
type event struct {
	// origin has a record only if the event could still be listed as an error.
	origin
	first, end int
	truncates  bool
	// unchanged has the columns of the last row that keep their present values.
	unchanged []int
	// stamp is zero if the source has a key.
	stamp format.Stamp
}

// event describes the message that has just been decoded.
func (d *decoder) event(m *kafka.Message, first, end int) event {
	v := event{origin: origin{offset: m.Offset}, first: first, end: end}
	if m.Value == nil {
		return v
	}
	notes := d.values.Notes()
	if v.truncates, v.unchanged = notes.Truncates, notes.Unchanged; d.lacksEventKey() {
		v.stamp = d.values.Stamp()
	}
	if v.truncates || v.unchanged != nil || d.lacksEventKey() {
		v.record = string(printable(m.Value))
	}
	return v
}

func (e *epoch) addEvents(c *chunk) error {
	for i := range c.events {
		v, doubt := &c.events[i], ""
		if v.stamp != (format.Stamp{}) {
			var repeated bool
			if repeated, doubt = e.history.add(c.partition, v.stamp); repeated {
				continue
			}
		}
		problem, err := e.applyEvent(c.rows, v)
		switch {
		case problem != "":
			err = e.reject(e.rejection(c.partition, v.offset, problem, v.record))
		case err == nil && doubt != "":
			err = e.reject(e.rejection(c.partition, v.offset, doubt, v.record))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applyEvent applies all of an event, or none of it.
func (e *epoch) applyEvent(rows *batch.Batch, v *event) (problem string, err error) {
	switch {
	case v.truncates && e.skipsTruncations:
		return "the event truncates the table, and on_truncate is 'skip'", nil
	case e.settings.Unstored && (v.truncates || v.unchanged != nil || v.first < v.end && rows.Diffs[v.first] < 0):
		return "", sources.ErrRetraction
	case v.truncates && e.partitions > 1:
		return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the upstream table was truncated, and in a topic of %d partitions it is not known which events "+
			"came before that; to keep the rows and go on, run ALTER SOURCE %s SET (on_truncate = 'skip'), or else create the source again on a new snapshot", e.partitions, e.def.Name)
	case v.truncates:
		e.editor.Clear()
	case v.unchanged != nil:
		return e.applyPartial(rows, v)
	}
	for row := v.first; row < v.end && problem == "" && err == nil; row++ {
		switch {
		case len(e.def.Key) == 0:
			problem, err = e.editCopies(rows, row)
		case rows.Diffs[row] < 0:
			err = e.editor.Delete(rows, row)
		default:
			e.editor.Put(rows, row)
		}
	}
	return problem, err
}

// applyPartial takes the unchanged values from the row that has the old key.
func (e *epoch) applyPartial(rows *batch.Batch, v *event) (problem string, _ error) {
	found, err := e.lookUp(rows, v.first)
	if err != nil {
		return "", err
	}
	if !found {
		return fmt.Sprintf("the event has a placeholder for the column %q, and the source no row to take its value from: "+
			"give the upstream table REPLICA IDENTITY FULL", e.def.Columns[v.unchanged[0]].Name), nil
	}
	e.current.AppendRow(rows, v.end-1, 1)
	for _, column := range v.unchanged {
		values := &e.current.Columns[column]
		present := values.Value(0)
		values.Truncate(1)
		values.AppendValue(present)
	}
	err = e.editor.Delete(rows, v.first)
	e.editor.Put(e.current, 1)
	return "", err
}
