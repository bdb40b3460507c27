package functions

import (
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// numberFeatures is a set of the things that a number template asks for.
type numberFeatures uint16

const (
	hasPoint     numberFeatures = 1 << iota // . or D
	hasZeros                                // 0 before the point
	isCompact                               // FM
	hasAnchor                               // S
	hasMinus                                // MI or SG
	hasPlus                                 // PL or SG
	hasBrackets                             // PR
	isRoman                                 // RN
	isShifted                               // V
	isScientific                            // EEEE
)

// numberPattern is what a keyword of a number template adds, and what must not come before it.
type numberPattern struct {
	adds, excludes numberFeatures
	conflict       string
}

const pointAndShift = `cannot use "V" and decimal point together`

var numberPatterns = map[string]numberPattern{
	"9":  {0, hasBrackets, `"9" must be ahead of "PR"`},
	"0":  {0, hasBrackets, `"0" must be ahead of "PR"`},
	".":  {hasPoint, isShifted, pointAndShift},
	"D":  {hasPoint, isShifted, pointAndShift},
	"V":  {isShifted, hasPoint, pointAndShift},
	"S":  {hasAnchor, hasPlus | hasMinus | hasBrackets, `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`},
	"MI": {hasMinus, hasAnchor, `cannot use "S" and "MI" together`},
	"PL": {hasPlus, hasAnchor, `cannot use "S" and "PL" together`},
	"SG": {hasMinus | hasPlus, hasAnchor, `cannot use "S" and "SG" together`},
	"PR": {hasBrackets, hasAnchor | hasPlus | hasMinus, `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`},
	"FM": {adds: isCompact},
	"RN": {adds: isRoman},
	",":  {}, "G": {}, "L": {}, "TH": {}, "B": {}, "C": {}, "SP": {},

	"EEEE": {isScientific, ^(hasPoint | hasZeros), `"EEEE" is incompatible with other formats`},
}

// numberItem is a keyword of a template, in upper case and as spelled, or else literal text.
type numberItem struct{ keyword, spelled string }

// numberTemplate is a parsed template of to_char or to_number.
type numberTemplate struct {
	items    []numberItem
	features numberFeatures
	// before and after count the digits around the point, and shift those after V.
	before, after, shift int
	// firstZero is the position of the first 0 among the digits, and zerosEnd is one past the last.
	firstZero, zerosEnd int
	// anchor counts the digits before an S that precedes the point, and is otherwise -1.
	anchor int
}

func (t *numberTemplate) has(features numberFeatures) bool { return t.features&features != 0 }

func parseNumberTemplate(source string) (*numberTemplate, error) {
	t := &numberTemplate{anchor: -1}
	for source != "" {
		spelled, rest, pattern := cutKeyword(source, numberPatterns)
		item := numberItem{strings.ToUpper(spelled), spelled}
		if spelled == "" {
			item.spelled, rest, _ = cutLiteral(source)
		} else if err := t.add(item, pattern); err != nil {
			return nil, err
		}
		t.items, source = append(t.items, item), rest
	}
	return t, nil
}

func (t *numberTemplate) add(item numberItem, pattern numberPattern) error {
	conflict := ""
	switch repeated := t.features & pattern.adds; {
	case repeated == isScientific, repeated == hasAnchor:
		conflict = `cannot use "` + item.keyword + `" twice`
	case t.has(isScientific):
		conflict = `"EEEE" must be the last pattern used`
	case repeated == hasPoint:
		conflict = "multiple decimal points"
	case t.has(pattern.excludes):
		conflict = pattern.conflict
	}
	if conflict != "" {
		return sqlerr.New(sqlerr.SyntaxError, "%s", conflict)
	}
	t.features |= pattern.adds
	switch item.keyword {
	case "B", "C", "SP":
		return unsupportedPattern(item.spelled)
	case "S":
		if !t.has(hasPoint) {
			t.anchor = t.before
		}
	case "0", "9":
		t.addDigit(item.keyword == "0")
	}
	return nil
}

func (t *numberTemplate) addDigit(zero bool) {
	if zero && !t.has(hasZeros|hasPoint) {
		t.features |= hasZeros
		t.firstZero = t.before
	}
	switch {
	case t.has(isShifted) && !zero:
		t.shift++
	case t.has(hasPoint):
		t.after++
	default:
		t.before++
	}
	if zero {
		t.zerosEnd = t.before + t.after
	}
}
