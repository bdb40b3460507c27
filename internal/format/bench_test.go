package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
)

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkDecode also gives the rate for one core, from processor time.
func BenchmarkDecode(b *testing.B) {
	const rows, columns = 500_000, "id int8, city text, qty int4, note text, price numeric, day date, at timestamp"
	const csvLine = "%d,%s,%d,%q,%d.%02d,%s,%s\n"
	for _, c := range []struct{ format, columns, header, line string }{
		{CSV, columns, "id,city,qty,note,price,day,at\n", csvLine},
		{JSON, columns, "", `{"id":%d,"city":%q,"qty":%d,"note":%q,"price":%d.%02d,"day":%q,"at":%q}` + "\n"},
		{Text, "data text", "", csvLine},
	} {
		b.Run(c.format, func(b *testing.B) {
			w, text := writer{Rand: rand.New(rand.NewPCG(1, 1))}, []byte(c.header)
			for i := range rows {
				at := time.Unix(1_700_000_000+w.Int64N(1e8), 0).UTC()
				text = fmt.Appendf(text, c.line, i, w.pick("Oslo", "Rome", "New York", "Buenos Aires", "Lisbon"), w.IntN(200),
					w.pick("ok", "late, but whole", "left at the door"), w.IntN(2000), w.IntN(100), at.Format(time.DateOnly), at.Format(time.DateTime))
			}
			spec, input := newSpec(b, c.format, c.columns, ""), strings.NewReader(string(text))
			b.SetBytes(input.Size())
			b.ReportAllocs()
			start := processorTime()
			for p := NewPiece(spec); b.Loop(); {
				d, count := NewDecoder(spec, input, input.Size(), Position{}, true), 0
				for more := true; more; count += p.Rows.Len() {
					more, _ = d.Next(p)
				}
				if d.Close(); count != rows {
					b.Fatalf("decoded %d rows", count)
				}
			}
			b.ReportMetric(float64(input.Size())*float64(b.N)/1e6/(processorTime()-start).Seconds(), "MB/core-s")
		})
	}
}

func BenchmarkSmallFile(b *testing.B) {
	for format, input := range map[string]string{CSV: cleanCSV, JSON: cleanJSON} {
		b.Run(format, func(b *testing.B) {
			spec := newSpec(b, format, ordinaryColumns, "")
			b.ReportAllocs()
			start := processorTime()
			for p := NewPiece(spec); b.Loop(); {
				d := NewDecoder(spec, strings.NewReader(input), int64(len(input)), Position{}, true)
				for more := true; more; {
					more, _ = d.Next(p)
				}
			}
			b.ReportMetric(float64(processorTime()-start)/float64(b.N), "core-ns/op")
		})
	}
}
