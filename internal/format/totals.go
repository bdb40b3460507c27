package format

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// The values of the option totals.
const (
	rejectTotals = "reject"
	skipTotals   = "skip"
	keepTotals   = "keep"
)

const totalsProblem = "the row holds the totals of the rows above it: " +
	"set the option totals to 'skip' to leave it out quietly, or to 'keep' if it is data"

var totalsLabels = []string{
	"total", "totals", "subtotal", "sub-total", "sum",
	"summe", "gesamt", "gesamtsumme", "gesamtergebnis",
	"totale", "totaal", "totalt", "suma", "summa", "итого", "合計", "合计", "总计",
}

// amount is a number under a decimal point and under a decimal comma, since a
// file's mark may not be known yet. It is NaN under a mark that it does not fit.
type amount [2]float64

// fieldSum is what the rows so far hold in one field. It is stored on disk.
type fieldSum struct {
	// Section sums the rows since the last row of totals, and Earlier those before it.
	Section amount `json:"section,omitzero"`
	Earlier amount `json:"earlier,omitzero"`
	// Terms counts the numbers other than zero, and Magnitude sums their absolute values.
	Terms     int64  `json:"terms,omitempty"`
	Magnitude amount `json:"magnitude,omitzero"`
	// Unfit says, for each mark, that some number rules it out.
	Unfit [2]bool `json:"unfit,omitzero"`
	// Gaps says that the field has been empty.
	Gaps bool `json:"gaps,omitempty"`
}

// tally has a sum for each of the first MaxColumns fields of a CSV file.
type tally []fieldSum

// checkTotals drops or rejects a CSV record that is a row of totals, and adds any
// other to the sums. Only earlier rows decide, so it does not matter how the file grew.
// Few files have such rows, so summing starts with the first that looks like one.
func (r *reader) checkTotals() {
	record, t, o := &r.record, &r.at.Table, &r.spec.Options
	if !r.spec.seeksTotals() || len(record.cells) < max(t.Least, 2) || len(record.cells) > t.Most {
		return
	}
	if r.at.Sums == nil {
		if !looksLikeTotals(record.cells, o) {
			return
		}
		if r.at.Sums = make(tally, min(t.Most, MaxColumns)); !r.guessing {
			r.err = r.sumEarlierRows()
		}
	}
	if cells := record.cells[:min(len(record.cells), MaxColumns)]; !r.at.Sums.isTotalledBy(cells, o) {
		r.at.Sums.add(cells)
		return
	}
	r.at.Sums.endSection()
	if o.totals == skipTotals {
		record.reset()
	} else {
		record.problem = totalsProblem
	}
}

// sumEarlierRows reads again the records before the present one, into the sums.
func (r *reader) sumEarlierRows() error {
	again := reader{spec: r.spec, input: r.input, size: r.size, at: r.at, final: r.final}
	again.at.Offset = r.at.Table.Start
	if err := again.open(); err != nil {
		return err
	}
	for again.at.Offset < r.record.offset {
		if found, n := again.cut(); found || n > 0 {
			continue
		}
		if again.ended {
			break
		}
		if err := again.fill(); err != nil {
			return err
		}
	}
	return nil
}

func (t tally) add(cells []cell) {
	for i := range cells {
		sum, text := &t[i], trimSpace(cells[i].text)
		if len(text) == 0 {
			sum.Gaps = true
		} else if value, ok := parseAmount(text); ok && value[0] != 0 && value[1] != 0 {
			sum.Terms++
			for mark, v := range value {
				if math.IsNaN(v) {
					sum.Unfit[mark] = true
				} else {
					sum.Section[mark] += v
					sum.Magnitude[mark] += math.Abs(v)
				}
			}
		}
	}
}

func (t tally) endSection() {
	for i := range t {
		sum := &t[i]
		sum.Earlier, sum.Section = amount{sum.Earlier[0] + sum.Section[0], sum.Earlier[1] + sum.Section[1]}, amount{}
	}
}

// totalsLabelAt returns the first cell with a value, if that is a label, or -1.
func totalsLabelAt(cells []cell) int {
	for i := range cells {
		if text := trimSpace(cells[i].text); len(text) > 0 {
			if isTotalsLabel(text) {
				return i
			}
			break
		}
	}
	return -1
}

// looksLikeTotals reports whether cells are a label followed by nothing but
// numbers and empty cells.
func looksLikeTotals(cells []cell, o *Options) bool {
	label := totalsLabelAt(cells)
	return label >= 0 && !slices.ContainsFunc(cells[label+1:], func(c cell) bool {
		text := trimSpace(c.text)
		if o.isAbsent(text) {
			return false
		}
		_, ok := parseAmount(text)
		return !ok
	})
}

// isTotalledBy reports whether cells are a label followed by sums and empty cells,
// and perhaps by other numbers, such as averages.
func (t tally) isTotalledBy(cells []cell, o *Options) bool {
	label := totalsLabelAt(cells)
	if label < 0 {
		return false
	}
	terms, newGap, others := int64(0), false, false
	for i := range cells {
		switch text := trimSpace(cells[i].text); {
		case i == label:
		case len(text) == 0:
			newGap = newGap || !t[i].Gaps
		case o.isAbsent(text):
		default:
			value, ok := parseAmount(text)
			if !ok {
				return false
			}
			if t[i].equals(value) {
				terms = max(terms, t[i].Terms)
			} else {
				others = true
			}
		}
	}
	if others {
		// The third of the ranks 1, 2, 3 is a sum by chance.
		return terms > 2
	}
	// Repeating one number is too easily chance, unless the row's shape differs too.
	return terms > 1 || terms == 1 && newGap
}

// equals allows for the rounding of binary floating point, here and in the file's writer.
func (s *fieldSum) equals(value amount) bool {
	const precision = 1e-13
	for mark, v := range value {
		off := min(math.Abs(v-s.Section[mark]), math.Abs(v-s.Section[mark]-s.Earlier[mark]))
		if slack := precision * s.Magnitude[mark] * math.Sqrt(float64(s.Terms)); off <= slack && !s.Unfit[mark] {
			return true
		}
	}
	return false
}

func isTotalsLabel(text []byte) bool {
	if last := len(text) - 1; last > 0 && text[last] == ':' {
		text = trimSpace(text[:last])
	}
	// Reports write "Total for March", and spreadsheets "North Total".
	const word = "total"
	if n := len(text) - len(word); n > 1 && (text[len(word)] == ' ' && bytes.EqualFold(text[:len(word)], []byte(word)) ||
		text[n-1] == ' ' && bytes.EqualFold(text[n:], []byte(word))) {
		return true
	}
	if c := text[0] | 0x20; c != 't' && c != 's' && c != 'g' && c < 0x80 {
		return false
	}
	return slices.ContainsFunc(totalsLabels, func(label string) bool {
		return len(label) == len(text) && bytes.EqualFold(text, []byte(label))
	})
}

func hasCurrency(text []byte) bool {
	_, currency := cutAffix(text, currencies)
	return currency != ""
}

// parseAmount reads text that is not empty. Every cell of a file may come here, so
// plain numbers, words and dates are told at a glance.
func parseAmount(text []byte) (value amount, ok bool) {
	// Sums must stay finite to be stored.
	const largest, mostPlainBytes = 1e100, 15
	digits, point, i := int64(0), -1, 0
	sign := 1.0
	if text[0] == '-' {
		sign, i = -1, 1
	}
	for ; i < len(text); i++ {
		if c := text[i]; isDigit(c) {
			digits = digits*10 + int64(c-'0')
		} else if c == '.' && point < 0 {
			point = i
		} else {
			break
		}
	}
	if i < len(text) {
		if c := text[i]; c == ':' || c == '/' || c == '-' && i+1 < len(text) && isDigit(text[i+1]) ||
			(c|0x20)-'a' < 26 && (i == 0 || c|0x20 != 'e') && !hasCurrency(text) {
			return value, false
		}
	} else if i <= mostPlainBytes && isDigit(text[i-1]) {
		whole, decimals := sign*float64(digits), i-point-1
		switch {
		case point < 0:
			return amount{whole, whole}, true
		case decimals == 3:
			return amount{whole / 1000, whole}, true
		}
		return amount{whole / math.Pow10(decimals), math.NaN()}, true
	}
	n := splitNumber(text)
	var buffer [48]byte
	for i, mark := range [...]byte{'.', ','} {
		value[i] = math.NaN()
		if plain, fits := n.appendPlain(buffer[:0], mark); fits {
			if v, err := strconv.ParseFloat(string(plain), 64); err == nil && math.Abs(v) < largest {
				value[i], ok = v, true
			}
		}
	}
	return value, ok
}
