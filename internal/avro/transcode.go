package avro

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A message begins with a zero and the id of its schema.
const frameBytes = 5

// SchemaID returns the id of a message's schema, and whether it has the registry's framing.
func SchemaID(message []byte) (id int32, framed bool) {
	if len(message) < frameBytes || message[0] != 0 {
		return 0, false
	}
	return int32(binary.BigEndian.Uint32(message[1:])), true
}

// Transcoder turns messages into JSON, each by the schema that it was written with. It is for one goroutine.
type Transcoder struct {
	Registry *Registry
	// Columns are those that fields are read into, also by their aliases.
	Columns []types.Column
	// ReaderID, unless 0, is a schema whose defaults and aliases apply to messages of other ones.
	ReaderID int32
	// Events says that the messages are Debezium's.
	Events bool

	reader *shape
	shapes map[int32]*shape
	// The registry is not asked about a schema that it lacks for each message of a run of them.
	lackedID int32
	lacked   error
	lackedAt time.Time
	json     []byte
}

// JSON returns a message as text that is valid until the next call. An error
// that is not Unreadable is the registry's, and says nothing of the message.
func (t *Transcoder) JSON(ctx context.Context, message []byte) ([]byte, error) {
	id, framed := SchemaID(message)
	if !framed {
		return nil, Unreadable("the message does not begin with a zero and a schema's id, as Avro from a schema registry does")
	}
	s, err := t.shape(ctx, id)
	if err != nil {
		return nil, err
	}
	w := walk{data: message[frameBytes:], json: t.json[:0]}
	if w.value(s, 0); len(w.data) > 0 {
		w.fail("bytes follow its last value")
	}
	if t.json = w.json; w.problem != "" {
		return nil, Unreadable("the message does not fit its Avro schema: " + w.problem)
	}
	return w.json, nil
}

func (t *Transcoder) shape(ctx context.Context, id int32) (*shape, error) {
	const mostShapes = 1024
	if s := t.shapes[id]; s != nil {
		return s, nil
	}
	if id == t.lackedID && time.Since(t.lackedAt) < time.Second {
		return nil, t.lacked
	}
	s, err := t.Registry.shape(ctx, id)
	if IsUnreadable(err) {
		t.lackedID, t.lacked, t.lackedAt = id, err, time.Now()
	}
	if err != nil {
		return nil, err
	}
	if t.ReaderID != 0 && t.reader == nil {
		reader, err := t.Registry.shape(ctx, t.ReaderID)
		if err != nil {
			return nil, readerError(t.ReaderID, err)
		}
		t.reader = reader.row(t.Events)
	}
	if t.shapes == nil || len(t.shapes) >= mostShapes {
		t.shapes = map[int32]*shape{}
	}
	s.row(t.Events).resolve(t.reader, t.Columns)
	t.shapes[id] = s
	return s, nil
}

// readerError is not Unreadable, since no message is at fault.
func readerError(id int32, cause error) error {
	return sqlerr.New(sqlerr.UndefinedObject, "cannot use the schema %d, which is the option schema_id: %s", id, sqlerr.From(cause).Message)
}

// Columns returns those of a schema's record, or of its after if it is a change event. They
// all may be NULL, since a later schema may drop a field.
func (r *Registry) Columns(ctx context.Context, id int32, event bool) (columns []types.Column, _ error) {
	s, err := r.shape(ctx, id)
	if err != nil {
		return nil, readerError(id, err)
	}
	var names []string
	for _, f := range s.row(event).fields {
		names, columns = append(names, f.Name()), append(columns, types.Column{Type: types.Of(f.shape.nonNull().kind)})
	}
	for i, name := range format.ColumnNames(names) {
		columns[i].Name = name
	}
	if len(columns) == 0 || len(columns) > format.MaxColumns {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot infer columns: the schema %d does not describe a row of 1 to %d fields", id, format.MaxColumns).
			WithHint("Check the ENVELOPE, or declare the columns.")
	}
	return columns, nil
}
