package format

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// MessageOptionNames returns those of a format's options that apply to messages.
func MessageOptionNames(format string) []string {
	ofFiles := []string{"header", "comment", "skip_rows", "encoding", "totals", "split"}
	return slices.DeleteFunc(slices.Clone(optionNames[format]), func(name string) bool { return slices.Contains(ofFiles, name) })
}

// Messages decodes the messages of a stream, each of which is one record in UTF-8. CSV has its
// fields in the order of the columns. No message has any bearing on how another is read.
type Messages struct {
	decoder *Decoder
	fresh   lessons
	// encoded says that the values of a bare object are in Debezium's encodings.
	encoded bool
	// wide has the hidden columns too.
	wide *batch.Batch
	line []byte
}

// NewMessages returns a decoder for one goroutine.
func NewMessages(spec Spec) *Messages {
	spec.Options.totals = keepTotals
	d := NewDecoder(&spec, nil, 0, Position{}, true)
	d.reader.beginMessages()
	m := &Messages{decoder: d, fresh: d.lessons()}
	if spec.Envelope == Debezium {
		d.notes = &Notes{}
	}
	t := &d.reader.at.Table
	t.Least, t.Most = len(d.spec.Columns), len(d.spec.Columns)
	for column := range d.spec.Columns {
		t.Fields = append(t.Fields, (column+d.spec.hidden)%t.Most)
	}
	if d.spec.hidden > 0 {
		m.wide = batch.New(types.ColumnTypes(d.spec.Columns))
	}
	return m
}

func (r *reader) beginMessages() {
	o := &r.spec.Options
	r.guessing = true
	r.at = Position{Begun: true, Encoding: utf8Name, Decimal: cmp.Or(o.decimal, '.'), DateOrder: o.dateOrder}
	r.at.Table.Delimiter = cmp.Or(o.delimiter, ",")[0]
	if r.spec.Envelope == Debezium {
		r.at.Decimal = '.'
	}
	switch r.spec.Format {
	case CSV:
		d := newDialect(o, r.at.Table.Delimiter, false)
		d.keepsBlank, r.split = true, d.split
	case JSON:
		r.split = splitMessageObject
	default:
		r.split = splitWhole
	}
}

func splitMessageObject(r *record, data []byte, _ bool) int {
	start := skipSpace(data, 0)
	if start == len(data) || data[start] != '{' {
		r.problem = "the message is not a JSON object: to read it as it is, use FORMAT TEXT"
		return len(data)
	}
	s := scanner{record: r, data: data, final: true}
	end := s.object(start, 1)
	if r.problem = cmp.Or(s.problem, r.problem); r.problem != "" {
		return len(data)
	}
	return skipSpace(data, end)
}

// readMessage makes a message the record.
func (r *reader) readMessage(message []byte) *record {
	record := &r.record
	record.reset()
	switch record.raw = message; {
	case r.spec.Format != Bytes && !isPlainASCII(message) && !IsText(message):
		record.problem = "the message is not UTF-8 text without NUL characters: check the source's FORMAT"
	case r.split(record, message, true) < len(message) && record.problem == "":
		record.problem = "the message has more than one record"
	}
	return record
}

// withoutMark drops the byte order mark that some producers put before JSON and CSV.
func (s *Spec) withoutMark(message []byte) []byte {
	if len(message) == 0 || message[0] != 0xef || s.Format != JSON && s.Format != CSV {
		return message
	}
	return bytes.TrimPrefix(message, []byte("\ufeff"))
}

// IsText reports whether bytes can be a value of the type text.
func IsText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// Append adds a message's rows to a batch that begins with the spec's columns, or says why it adds none.
// Later columns, which must be as long as the batch, are left for the caller to fill.
func (m *Messages) Append(rows *batch.Batch, message []byte) (problem string) {
	if message = m.decoder.spec.withoutMark(message); m.wide == nil {
		return m.append(rows, message)
	}
	m.wide.Reset()
	if problem = m.append(m.wide, message); problem == "" {
		spec := m.decoder.spec
		for i := range spec.ownColumns() {
			rows.Columns[i].AppendFrom(&m.wide.Columns[i], 0)
		}
		rows.Diffs = append(rows.Diffs, m.wide.Columns[spec.diffColumn()].Words[0])
	}
	return problem
}

func (m *Messages) append(rows *batch.Batch, message []byte) (problem string) {
	d, before := m.decoder, rows.Len()
	if d.plain != nil && m.appendPlain(rows, message) {
		return ""
	}
	record, planned := d.reader.readMessage(message), false
	switch {
	case d.spec.Envelope == Debezium:
		problem = d.appendEvent(rows, record)
	case record.problem != "":
		problem = record.problem
	case d.spec.wraps(record):
		problem = m.appendWrapped(rows, record)
	case m.encoded:
		problem = d.appendMembers(rows, record, nil, 1)
	default:
		problem, planned = d.appendRow(rows, record), d.spec.Format == JSON || d.spec.Format == CSV
	}
	if d.forget(m.fresh); problem != "" {
		rows.Truncate(before)
	} else if planned {
		d.planPlain(record)
	}
	return problem
}

func (m *Messages) appendPlain(rows *batch.Batch, message []byte) bool {
	d, size := m.decoder, len(message)
	if d.spec.Format == CSV {
		// The fast path needs a line end, and reads a word at a time.
		m.line = append(append(m.line[:0], message...), "\n        "...)
		if message = m.line; size == 0 || message[size-1] != '\n' {
			size++
		}
	}
	end, _, _ := d.plain.appendRecord(rows.Columns, message, 0)
	if end == 0 || end != size || d.spec.hidden > 0 && !d.spec.hasDiff(rows, rows.Len()) {
		rows.Truncate(rows.Len())
		return false
	}
	rows.Diffs = append(rows.Diffs, 1)
	return true
}

// Finish is called on a batch after its last Append, if the spec has Unused columns.
func (m *Messages) Finish(rows *batch.Batch) { m.decoder.blankUnused(rows) }

// wraps reports whether a record is what Kafka Connect makes of a row: a payload, and its schema.
func (s *Spec) wraps(r *record) bool {
	return len(r.cells) == 2 && hasKey(r, "schema") && hasKey(r, "payload") && s.Envelope != Diff && matchKey(s, "payload").column < 0
}

// unwrap returns the payload of a record that wraps one.
func (e *eventReader) unwrap(r *record) (payload *cell, schema *connectSchema, problem string) {
	if payload = r.member("payload"); payload == nil {
		return nil, nil, "the message's payload is null"
	}
	if text := r.member("schema"); text != nil {
		_, problem = e.readSchema(text)
		schema = e.whole
	}
	return payload, schema, problem
}

func (m *Messages) appendWrapped(rows *batch.Batch, r *record) (problem string) {
	d := m.decoder
	payload, schema, problem := d.events.unwrap(r)
	switch {
	case problem != "":
		return problem
	case payload.kind == jsonNested || len(d.spec.Columns) > 1:
		return d.appendImage(rows, payload, schema, 1)
	}
	if err := d.convertEncoded(&rows.Columns[0], payload, schema); err != nil {
		return valueProblem(&d.spec.Columns[0], err)
	}
	rows.Diffs = append(rows.Diffs, 1)
	return ""
}

// MessageKeys decodes the keys of messages into some columns. A key is a JSON object with those
// fields; or, for one column, its value, bare or as a JSON string; or, under CSV, a record.
type MessageKeys struct {
	objects, records *Messages
	row              *batch.Batch
	scratch          []byte
}

// NewMessageKeys returns a decoder of the keys that go with a spec's messages.
func NewMessageKeys(spec Spec, columns []types.Column) *MessageKeys {
	own := Spec{Format: JSON, Options: spec.Options, Columns: slices.Clone(columns), Zone: spec.Zone, Transcoded: spec.Transcoded}
	for i := range own.Columns {
		own.Columns[i].NotNull = true
	}
	k := &MessageKeys{objects: NewMessages(own), row: batch.New(types.ColumnTypes(columns))}
	if k.objects.encoded = spec.Envelope == Debezium; spec.Format == CSV && len(columns) > 1 {
		own.Format = CSV
		k.records = NewMessages(own)
	}
	return k
}

// Read returns a key as a batch of one row, which is valid until the next call.
func (k *MessageKeys) Read(key []byte) (_ *batch.Batch, problem string) {
	k.row.Reset()
	columns := k.objects.decoder.spec.Columns
	switch isObject := bytes.HasPrefix(key, []byte("{")); {
	case key == nil:
		return nil, "the message has no key"
	case !isObject && k.records != nil:
		return k.row, k.records.Append(k.row, key)
	case !isObject && len(columns) > 1:
		return nil, "the key is not a JSON object with the columns of the PRIMARY KEY"
	case !isObject:
		k.scratch = append(types.AppendJSONString(append(k.scratch[:0], '{'), []byte(columns[0].Name)), ':')
		if len(key) > 1 && key[0] == '"' && checkDocument(key) == nil {
			key = append(append(k.scratch, key...), '}')
		} else {
			key = append(types.AppendJSONString(k.scratch, key), '}')
		}
		k.scratch = key
	}
	return k.row, k.objects.Append(k.row, key)
}

// AddMessage looks at one message of a stream.
func (s *Survey) AddMessage(message []byte) {
	if s.messages == nil {
		s.spec.Options.totals, s.spec.Options.noHeader = keepTotals, true
		s.messages, s.opening = &reader{spec: &s.spec}, []evidence{}
		s.messages.beginMessages()
	}
	r := s.messages
	record := r.readMessage(s.spec.withoutMark(message))
	switch {
	case record.problem != "" || s.spec.Envelope == Debezium:
	case s.spec.wraps(record):
		payload, schema, problem := s.events.unwrap(record)
		if problem == "" {
			problem = s.addImage(payload, schema)
		}
		s.problem = cmp.Or(s.problem, problem)
		return
	case s.spec.Format == CSV && len(s.fields) == 0:
		r.header, r.at.Table.Least = make([]string, len(record.cells)), len(record.cells)
		s.addHeader(r, true)
	}
	s.addRecord(r, s.fields)
}

// ConnectType returns what Kafka Connect or Debezium means by a schema's name, or types.Unknown.
// A count of time has perSecond, which is how many of its unit make a second.
func ConnectType(name string) (kind types.Kind, perSecond int64) {
	t := logicalTypes[name]
	return t.kind, t.perSecond
}

// SpellCount returns the text of a date, timestamp, time or interval that is given as a count.
func SpellCount(kind types.Kind, perSecond int64, count []byte) ([]byte, error) {
	return logicalType{kind, perSecond}.spell(count)
}

// SpellDecimal returns the text of a decimal whose coefficient is in two's complement, its most significant byte first.
func SpellDecimal(coefficient []byte, scale int64) ([]byte, error) {
	c, err := decodeDecimal(coefficient, strconv.FormatInt(scale, 10))
	return c.text, err
}
