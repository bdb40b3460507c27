package types

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestAPlainValueIsWhatParsingGives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func(most int) (text string) {
		for range random.IntN(most + 1) {
			text += string("0123456789099"[random.IntN(13)])
		}
		return text
	}
	day := func() string {
		return fmt.Sprintf("%d-%02d-%02d", 1890+random.IntN(220), random.IntN(14), random.IntN(33))
	}
	spellings := []func() string{
		func() string { return digits(20) },
		func() string { return digits(12) + "." + digits(8) },
		func() string { return digits(3) + "." + digits(3) },
		day,
		func() string {
			return fmt.Sprintf("%s %02d:%02d:%02d", day(), random.IntN(26), random.IntN(62), random.IntN(62)) + []string{"", "Z", "." + digits(7), "." + digits(7) + "Z"}[random.IntN(4)]
		},
	}
	limited := func(kind Kind, precision, scale int32) Type {
		t := Of(kind)
		t.Limited, t.Precision, t.Scale = true, precision, scale
		return t
	}
	for _, columnType := range []Type{
		Of(Int2), Of(Int4), Of(Int8), Of(Numeric), limited(Numeric, 5, 2), limited(Numeric, 30, 10), limited(Numeric, 4, -1), limited(Numeric, 2, 3),
		Of(Text), limited(Varchar, 5, 0), Of(Date), Of(Timestamp), limited(Timestamp, 2, 0), Of(TimestampTZ),
	} {
		taken := 0
		for range 5000 {
			text := []byte(spellings[random.IntN(len(spellings))]() + strings.Repeat("7", 8))
			if text = text[:len(text)-8]; len(text) > 0 && random.IntN(5) == 0 {
				text[random.IntN(len(text))] = " -+.:/e"[random.IntN(7)]
			}
			plain, parsed := Vector{Type: columnType}, Vector{Type: columnType}
			if !plain.AppendPlain(text) {
				continue
			}
			taken++
			if err := parsed.AppendText(text, time.FixedZone("", 3600)); err != nil || plain.Value(0) != parsed.Value(0) {
				t.Fatalf("%q as %s is plainly %v, and parsed %v, %v", text, columnType, plain, parsed, err)
			}
		}
		if taken == 0 && columnType.Scale >= 0 {
			t.Errorf("no %s was plain", columnType)
		}
	}
}
