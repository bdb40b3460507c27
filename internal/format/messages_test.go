package format

import (
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sql/types"
)

func readMessage(m *Messages, spec Spec, message string) string {
	rows := batch.New(types.ColumnTypes(spec.Columns))
	if problem := m.Append(rows, []byte(message)); problem != "" {
		return "rejected: " + problem
	}
	var shown []string
	for row := range rows.Len() {
		shown = append(shown, sourcetest.ShowRow(rows, row))
	}
	return strings.Join(shown, " / ")
}

var messageSpec = Spec{Columns: sourcetest.Columns("id int4, day date, sum numeric, note text")}

var usualMessages = map[string]string{JSON: `{"id":1,"day":"2025-01-31","sum":1.5,"note":"a"}`, CSV: "1,2025-01-31,1.5,a"}

var messageCases = []struct{ format, message, want string }{
	{JSON, usualMessages[JSON], "1|2025-01-31|1.5|a"},
	{JSON, " {\n\"Note\": \"é\"}\r\n", "NULL|NULL|NULL|é"},
	{JSON, `{"id":1,"day":"31/01/2025","sum":"1,000.5","note":"a"}`, "1|2025-01-31|1000.5|a"},
	{JSON, `{"id":1,"day":"01/02/2025","sum":1.5,"note":"a"}`, "day or its month first"},
	{JSON, usualMessages[JSON] + usualMessages[JSON], "more than one record"},
	{JSON, `{"id":1,"day":"2025-01-31","sum":1.5,"note":"` + "\xff" + `"}`, "not UTF-8"},
	{JSON, `{"schema":{"fields":[{"field":"day","name":"io.debezium.time.Date"}]},"payload":{"day":1}}`, "NULL|1970-01-02|NULL|NULL"},
	{JSON, "[]", "not a JSON object"},
	{JSON, "", "not a JSON object"},
	{CSV, usualMessages[CSV] + "\r\n", "1|2025-01-31|1.5|a"},
	{CSV, "1,31/01/2025,,\"a\nb\"", "1|2025-01-31|NULL|a\nb"},
	{CSV, "1,01/02/2025,,", "day or its month first"},
	{CSV, usualMessages[CSV] + "\n" + usualMessages[CSV], "more than one record"},
	{CSV, "1,2", "expected 4 fields"},
}

// seasoned returns a decoder that has planned its fast path, and seen every case.
func seasoned(t *testing.T, spec Spec) *Messages {
	m := NewMessages(spec)
	for _, c := range messageCases {
		readMessage(m, spec, c.message)
	}
	for range 2 * m.decoder.pace.planEvery {
		readMessage(m, spec, usualMessages[spec.Format])
	}
	if !m.appendPlain(batch.New(types.ColumnTypes(spec.Columns)), []byte(usualMessages[spec.Format])) {
		t.Fatal("the usual message does not take the fast path")
	}
	return m
}

func TestEachMessageIsOneRecord(t *testing.T) {
	for _, c := range messageCases {
		spec := messageSpec
		spec.Format = c.format
		if got := readMessage(NewMessages(spec), spec, c.message); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.message, got, c.want)
		}
	}
}

func TestAStampOutlastsOnlyWhatAReplayChanges(t *testing.T) {
	spec := Spec{Format: JSON, Envelope: Debezium, Columns: messageSpec.Columns}
	stamp := func(message string) Stamp {
		m := NewMessages(spec)
		readMessage(m, spec, message)
		return m.Stamp()
	}
	const event = `{"op":"c","after":{"id":1},"ts_ms":7,"source":{"name":"a","table":"t","file":"f","pos":4,"row":0,"ts_ms":5,"sequence":"x"}}`
	for edit, want := range map[[2]string]string{
		{":7", ":8"}: "same", {`"x"`, "null"}: "same", {`"f"`, `""`}: "none", {":5", ":0"}: "none",
		{":1", ":2"}: "other", {`"a"`, `"b"`}: "other", {`"t"`, `"u"`}: "other", {":4", ":3"}: "other", {":0", ":1"}: "other", {":5", ":6"}: "other",
	} {
		got := "other"
		if edited := stamp(strings.Replace(event, edit[0], edit[1], 1)); edited == (Stamp{}) {
			got = "none"
		} else if edited.Event == stamp(event).Event {
			got = "same"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", edit, got, want)
		}
	}
}

// A message reads the same after any others as it does just after a restart.
func FuzzMessage(f *testing.F) {
	for _, c := range messageCases {
		f.Add(c.message)
	}
	f.Add(`{"op":"u","after":{"id":1,"note":"` + unavailable + `"},"source":{"lsn":1,"ts_ms":1}}`)
	f.Fuzz(func(t *testing.T, message string) {
		ofEvents := Spec{Format: JSON, Envelope: Debezium, Columns: messageSpec.Columns, Key: []int{0}}
		events := NewMessages(ofEvents)
		readMessage(events, ofEvents, message)
		first := events.Stamp()
		if readMessage(events, ofEvents, message); events.Stamp() != first {
			t.Fatal("the event has another stamp when it is sent again")
		}
		for format := range usualMessages {
			spec := messageSpec
			spec.Format = format
			if first, later := readMessage(NewMessages(spec), spec, message), readMessage(seasoned(t, spec), spec, message); first != later {
				t.Fatalf("%s: %q at first, and %q later", format, first, later)
			}
			NewSurvey(spec).AddMessage([]byte(message))
			for _, columns := range [][]types.Column{spec.Columns[:1], slices.Clone(spec.Columns[:2])} {
				if key, problem := NewMessageKeys(spec, columns).Read([]byte(message)); problem == "" && (key.Len() != 1 || key.Columns[0].IsNull(0)) {
					t.Fatalf("%s: the key has no value", format)
				}
			}
		}
	})
}
