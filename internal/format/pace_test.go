package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

var carefulPace = pace{planEvery: math.MaxInt}

// outcome is all that a decoder gives, with the place after each piece.
type outcome struct {
	decoded
	stops []stop
	end   string
	// ahead counts the rows that came from blocks, and plain those of the fast path.
	ahead, plain int
}

type stop struct {
	at            Position
	rows, rejects int
}

func decodeAt(t testing.TB, spec *Spec, input string, from Position, p pace) (out outcome) {
	t.Helper()
	d := NewDecoder(spec, strings.NewReader(input), int64(len(input)), from, true)
	defer d.Close()
	d.pace = p
	for piece := NewPiece(spec); ; {
		if piece.Lines = slices.Grow(piece.Lines[:0], batch.Size+1); !nextPiece(t, d, piece, &out) {
			break
		}
	}
	end, _ := json.Marshal(d.Position())
	out.end, out.plain = string(end), len(out.rows)-out.ahead-d.careful
	return out
}

// nextPiece knows a block's piece by its buffer, which is not the one that went in.
func nextPiece(t testing.TB, d *Decoder, p *Piece, out *outcome) bool {
	own := &p.Lines[:1][0]
	more, err := d.Next(p)
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Lines) > 0 && &p.Lines[0] != own {
		out.ahead += len(p.Lines)
	}
	if out.add(p); more && !p.Tail {
		out.stops = append(out.stops, stop{d.Position(), len(out.rows), len(out.rejects)})
	}
	return more
}

func firstDifference(got, want []string) string {
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			return fmt.Sprintf("got %q, want %q", got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
	return ""
}

// checkPaces compares a pace with the careful one, also when resumed after one of its pieces.
func checkPaces(t testing.TB, spec *Spec, input string, p pace) outcome {
	t.Helper()
	want, got := decodeAt(t, spec, input, Position{}, carefulPace), decodeAt(t, spec, input, Position{}, p)
	if diff := firstDifference(got.rows, want.rows) + firstDifference(got.rejects, want.rejects); diff != "" {
		t.Fatalf("at %+v: %s", p, diff)
	}
	if got.end != want.end {
		t.Fatalf("at %+v: ended at %s, not %s", p, got.end, want.end)
	}
	if len(got.stops) > 0 {
		if s := got.stops[len(got.stops)/2]; !s.at.Provisional {
			rest := decodeAt(t, spec, input, s.at, p)
			diff := firstDifference(rest.rows, want.rows[s.rows:]) + firstDifference(rest.rejects, want.rejects[s.rejects:])
			if diff != "" {
				t.Fatalf("at %+v, from %+v: %s", p, s.at, diff)
			}
		}
	}
	return got
}

// writer makes random files, in which one choice in every so many is an odd one.
type writer struct {
	*rand.Rand
	oddity int
}

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) mostly(usual string, odd ...string) string {
	if w.IntN(w.oddity) == 0 {
		return w.pick(odd...)
	}
	return usual
}

func (w writer) digits(most int) string {
	return fmt.Sprintf("%019d%019d", w.Int64(), w.Int64())[1 : 2+w.IntN(most)]
}

func (w writer) day() string {
	day := time.Unix(w.Int64N(220*365*86400)-80*365*86400, 0).UTC().Format(time.DateOnly)
	return w.mostly(day, "2023-02-29", "2024-02-29", "1900-02-29", "2100-02-29", "2024-13-01", "2024-00-10", "2024-04-31", "2024-04-00",
		"03/04/2025", "03/04/2025", "25/04/2025", "2024/01/02", "2024-1-2", "2024-01-0x", "4 Mar 2024")
}

const randomColumns = "name text, n int4 not-null, big int8, amount numeric, price numeric, ratio float8, " +
	"day date, at timestamp, instant timestamptz, ok bool, code varchar, doc jsonb"

func (w writer) values(mark string) []string {
	number := func(whole, fraction int) string {
		return w.mostly(w.pick("", "", "-")+w.digits(whole)+w.pick("", mark+w.digits(fraction)),
			"", "NA", "1.234", "1,234", "$5", "(3)", "1e3", "-", ".", "1.", ".5", "-0", "-0.0", "1.2.3", " 7", "NaN", w.digits(30))
	}
	clock := func() string {
		return w.day() + w.pick(" ", "T") + w.mostly(fmt.Sprintf("%02d:%02d:%02d", w.IntN(24), w.IntN(60), w.IntN(60)),
			"24:00:00", "23:60:00", "23:59:60", "1:02:03", "10:11", "10;11;12") + w.pick("", "", "."+w.digits(7)) + w.pick("", "", "Z", "+02")
	}
	return []string{
		w.mostly(w.pick("Al", "a longer name", "two\nlines", "a, b; c", `5" disk`, "tab\there"), "", " ", "Zoë", "Zo\xeb", "nul\x00", "Total", "name",
			"cr\rlf\r\n", "x\n"+strings.Repeat("1,", 11)+"1\n", strings.Repeat("long ", 99), `back\slash`, "#5"),
		w.mostly(w.digits(8), "", "2147483647", "2147483648", "-2147483648", "1.0", "x", "1:"),
		w.mostly(w.pick("", "-")+w.digits(18), "", "9223372036854775807", "9223372036854775808", "+1"),
		number(9, 10), number(4, 3), number(9, 9), w.day(), clock(), clock(),
		w.mostly(w.pick("true", "false", "t", "0", "TRUE"), "", "yes", "maybe"),
		w.mostly(w.digits(3), "", "éé", "abcd", "abc  "),
		w.mostly(w.pick("1", "[1]", `{"a":{"n":2}}`), "", "{", "[\n{\"n\":1},\n{\"n\":2}\n]"),
	}
}

func (w writer) csv(names []string, rows int) string {
	delimiter, mark, lineEnd := w.pick(",", ",", ";", "\t"), ".", w.pick("\n", "\n", "\r\n", "\r")
	if delimiter == ";" {
		mark = ","
	}
	header := strings.Join(names, delimiter) + delimiter + "spare"
	lines := []string{w.pick(header, header, `"`+strings.ReplaceAll(header, delimiter, `"`+delimiter+`"`)+`"`)}
	for range rows {
		fields := append(w.values(mark), w.pick("", "x"))
		for i, text := range fields {
			if strings.ContainsAny(text, delimiter+"\r\n") || w.IntN(9) == 0 {
				fields[i] = `"` + strings.ReplaceAll(text, `"`, `""`) + w.mostly(`"`, `"`, `"`, `" `, `"x`, ``)
			}
		}
		line, empty := strings.Join(fields, delimiter), strings.Repeat(delimiter, len(names))
		lines = append(lines, w.mostly(line, "", empty, header, line+delimiter, "short", "#"+line))
	}
	return strings.Join(lines, lineEnd) + w.pick(lineEnd, "")
}

func (w writer) json(names []string, rows int) string {
	space, objects := w.pick("", " ", "\n  ", "\r\n"), make([]string, rows)
	for row := range objects {
		var members []string
		for i, text := range w.values(".") {
			if !json.Valid([]byte(text)) || w.IntN(9) == 0 {
				text = `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\t", `\t`, "\x00", `\u0000`).Replace(text) + `"`
			}
			members = append(members, space+`"`+w.mostly(names[i], "other", "NAME")+`":`+w.mostly(text, "null", "null", "true", "-1.5e3"))
		}
		objects[row] = "{" + strings.Join(members, ",") + "}"
	}
	if w.IntN(3) == 0 {
		return "[" + strings.Join(objects, w.pick(",", ",\n", " ,\r\n ")) + w.pick("]", "]\n", "")
	}
	for row, object := range objects {
		objects[row] = w.mostly(object, "", "{}", "7", object[:len(object)/2], object+object, object+",")
	}
	return strings.Join(objects, w.pick("\n", "\n", "\r\n", "\r")) + w.pick("\n", "")
}

func randomSpec(t testing.TB, w writer, format string) (spec *Spec, names []string) {
	with := w.pick("", "", "decimal=.")
	if format == CSV {
		with = w.pick("", "", "null=NA", "null=0", "totals=skip", "decimal=.", `escape=\`, "comment=#", "escape=")
	}
	spec = newSpec(t, format, randomColumns, with)
	spec.Columns[4].Type = types.Type{Kind: types.Numeric, Limited: true, Precision: 6, Scale: 2}
	spec.Columns[10].Type = types.Type{Kind: types.Varchar, Limited: true, Precision: 3}
	spec.Columns[7].Type = types.Type{Kind: types.Timestamp, Limited: w.IntN(2) == 0, Precision: 3}
	if w.IntN(2) == 0 {
		spec.Zone = time.FixedZone("+05", 5*3600)
	}
	for _, column := range spec.Columns {
		names = append(names, column.Name)
	}
	return spec, names
}

func TestThePaceChangesNothing(t *testing.T) {
	for _, format := range []string{CSV, JSON, Text} {
		var rows, ahead, plain, rejects int
		for seed := range uint64(60) {
			w := writer{Rand: rand.New(rand.NewPCG(seed, 0))}
			w.oddity = []int{8, 40, 400}[seed%3]
			spec, names := randomSpec(t, w, format)
			input := w.csv(names, 120)
			switch format {
			case JSON:
				input = w.json(names, 120)
			case Text:
				spec = newSpec(t, Text, "data text", "")
			}
			if seed%10 == 0 {
				input = inUTF16("\ufeff"+input, false)
			}
			t.Run(fmt.Sprint(format, seed), func(t *testing.T) {
				plain += checkPaces(t, spec, input, pace{planEvery: 1}).plain
				got := checkPaces(t, spec, input, pace{planEvery: 2, workers: 2 + w.IntN(3), blockBytes: 20 + w.IntN(2000)})
				rows, ahead, rejects = rows+len(got.rows), ahead+got.ahead, rejects+len(got.rejects)
			})
		}
		if t.Logf("%s: %d rows, %d plain, %d from blocks; %d rejects", format, rows, plain, ahead, rejects); 3*min(ahead, plain) < rows || rejects == 0 {
			t.Errorf("%s: too few records took the ways under test", format)
		}
	}
}

func TestUnusedColumnsRejectTheSameRecords(t *testing.T) {
	for seed := range uint64(40) {
		w, format := writer{rand.New(rand.NewPCG(seed, 1)), 60}, []string{CSV, JSON}[seed%2]
		spec, names := randomSpec(t, w, format)
		input := map[string]string{CSV: w.csv(names, 100), JSON: w.json(names, 100)}[format]
		want := decodeAt(t, spec, input, Position{}, carefulPace)
		spec.Unused = slices.Repeat([]bool{true}, len(names))
		spec.Unused[1] = false
		for i, row := range want.rows {
			line, _, _ := strings.Cut(row, ":")
			want.rows[i] = line + ":NULL|" + strings.Split(row, "|")[1] + strings.Repeat("|NULL", len(names)-2)
		}
		got := decodeAt(t, spec, input, Position{}, pace{planEvery: 1, workers: 2, blockBytes: 900})
		if diff := firstDifference(got.rows, want.rows) + firstDifference(got.rejects, want.rejects); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

func TestTotalsAndLateLessonsAcrossBlocks(t *testing.T) {
	body := strings.Repeat("a,2,2025-01-01\n\"b\nc\",1,2025-01-02\n", 3000)
	input := "name,n,day\n" + body + "x,0.5,03/04/2025\n" + body + "é,1,25/04/2025\n" + body + "Total,27001.5,\n" + body + "Total,36001.5,\n"
	got := checkPaces(t, newSpec(t, CSV, "name text, n numeric, day date", ""), input, pace{planEvery: 16, workers: 2, blockBytes: 4096})
	if want := []string{"27004:" + totalsProblem, "36005:" + totalsProblem}; !slices.Equal(got.rejects, want) ||
		got.rows[6000] != "9002:x|0.5|2025-04-03" || got.ahead < 9000 {
		t.Errorf("got %q and %q, with %d rows from blocks", got.rejects, got.rows[6000], got.ahead)
	}
}

// cutInput fails as a broken connection does, from an offset on.
type cutInput struct {
	io.ReaderAt
	cut int64
}

func (c cutInput) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > c.cut {
		return 0, io.ErrUnexpectedEOF
	}
	return c.ReaderAt.ReadAt(p, offset)
}

func TestAFailingInputIsNotTakenForItsEnd(t *testing.T) {
	input, spec := strings.Repeat("a line of text\n", 50_000), newSpec(t, Text, "data text", "")
	for _, p := range []pace{carefulPace, {planEvery: 1, workers: 2, blockBytes: 4096}} {
		d := NewDecoder(spec, cutInput{strings.NewReader(input), 600_000}, int64(len(input)), Position{}, true)
		d.pace = p
		more, err := true, error(nil)
		for piece := NewPiece(spec); more; {
			more, err = d.Next(piece)
		}
		if d.Close(); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("at %+v: got %v", p, err)
		}
	}
}

func TestASmallFileCostsLittle(t *testing.T) {
	const files, mostBytes = 100, 8 << 10
	for format, input := range map[string]string{CSV: cleanCSV, JSON: cleanJSON} {
		spec := newSpec(t, format, ordinaryColumns, "")
		p := NewPiece(spec)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range files {
			d := NewDecoder(spec, strings.NewReader(input), int64(len(input)), Position{}, true)
			if more, err := d.Next(p); !more || err != nil || d.blocks != nil {
				t.Fatalf("%s: %v, %v, %v", format, more, err, d.blocks)
			}
		}
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > files*mostBytes {
			t.Errorf("%s: a file takes %d bytes", format, (after.TotalAlloc-before.TotalAlloc)/files)
		}
	}
}
