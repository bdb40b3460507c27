package types

import (
	"math"
	"strconv"
	"strings"
)

// isoSection describes what stands before or after the T of an ISO 8601 duration.
type isoSection struct {
	designators string
	// units match designators. The first three are those of the alternative format.
	units []Unit
	// separator joins the fields of the alternative format, which without it
	// has packedLength digits.
	separator    string
	packedLength int
}

var (
	isoDate  = isoSection{"YMDW", []Unit{Year, Month, Day, Week}, "-", 8}
	isoClock = isoSection{"HMS", []Unit{Hour, Minute, Second}, ":", 6}
)

// decodeISO reads P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 and P00010203T040506.
func (b *spanBuilder) decodeISO(text string) error {
	if len(text) < 2 || text[0] != 'P' {
		return errBadFormat
	}
	date, clock, _ := strings.Cut(text[1:], "T")
	if err := b.decodeISOSection(date, isoDate); err != nil {
		return err
	}
	return b.decodeISOSection(clock, isoClock)
}

func (b *spanBuilder) decodeISOSection(text string, section isoSection) error {
	if text != "" && !strings.ContainsAny(text, section.designators) {
		return b.decodeISOAlternative(text, section)
	}
	for text != "" {
		end := strings.IndexAny(text, section.designators)
		if end < 0 {
			return errBadFormat
		}
		if err := b.addISONumber(section.units[strings.IndexByte(section.designators, text[end])], text[:end]); err != nil {
			return err
		}
		text = text[end+1:]
	}
	return nil
}

func (b *spanBuilder) decodeISOAlternative(text string, section isoSection) error {
	// A minus sign at the start is not a separator.
	fields := strings.SplitN(text[1:], section.separator, 3)
	fields[0] = text[:1] + fields[0]
	if digits, rest := cutDigits(text); len(digits) == section.packedLength && len(fields) == 1 {
		if rest != "" {
			return errBadFormat
		}
		end := len(text)
		fields = []string{text[:end-4], text[end-4 : end-2], text[end-2:]}
	}
	for i, field := range fields {
		if err := b.addISONumber(section.units[i], field); err != nil {
			return err
		}
	}
	return nil
}

func (b *spanBuilder) addISONumber(unit Unit, text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !digitOr("-.")(text[0]) {
		return errBadFormat
	}
	if !(math.Abs(value) <= 1e15) {
		return errFieldRange
	}
	whole, fraction := math.Modf(value)
	b.add(unit, int64(whole), fraction)
	return nil
}
