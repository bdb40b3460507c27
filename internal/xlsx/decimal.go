package xlsx

import (
	"fmt"
	"regexp"
	"strings"
)

// Signs, currency symbols and spaces may surround a number that is typed as text.
const around = `[^\d\pL]{0,3}`

var (
	// eitherMark is a number that either decimal mark reads, such as 1.234.
	eitherMark = regexp.MustCompile(`^` + around + `[1-9]\d{0,2}[.,]\d{3}` + around + `$`)
	commaMark  = regexp.MustCompile(`^` + around + `(\d{1,3}([.\pZ]\d{3})+,\d+|\d+,(\d\d?|\d{4,}))` + around + `$`)
)

func fitsEitherMark(cell string) bool {
	return len(cell) < 32 && strings.ContainsAny(cell, ".,") && eitherMark.MatchString(cell)
}

// typedNumbers has examples from the text cells of one column.
type typedNumbers struct{ either, comma string }

// add fails once the column has a text that a decimal point would misread.
func (n *typedNumbers) add(text string) error {
	if n.either == "" && fitsEitherMark(text) {
		n.either = text
	}
	if n.comma == "" && strings.Contains(text, ",") && commaMark.MatchString(text) {
		n.comma = text
	}
	if n.either == "" || n.comma == "" {
		return nil
	}
	return fmt.Errorf("a column has the texts %q and %q, so its decimal mark is in doubt: set the option decimal to ',' or '.'", n.comma, n.either)
}
