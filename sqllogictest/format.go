package sqllogictest

import (
	"crypto/md5"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

var (
	leadingNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	hashLine      = regexp.MustCompile(`^\d+ values hashing to [0-9a-f]{32}$`)
)

// formatValue writes a value, given in PostgreSQL's text form or as nil for
// NULL, the way that SQLite's runner would in a column of type I, R or T.
func formatValue(columnType byte, oid uint32, value []byte) string {
	text := string(value)
	switch {
	case value == nil:
		return "NULL"
	case columnType == 'T':
		return formatText(value)
	case oid == pgtype.BoolOID && text == "t":
		text = "1"
	case oid == pgtype.Float4OID || oid == pgtype.Float8OID || oid == pgtype.NumericOID:
		if text == "NaN" || strings.HasSuffix(text, "Infinity") {
			return text
		}
	}
	// Whatever does not start with a number counts as zero.
	text = leadingNumber.FindString(strings.TrimSpace(text))
	number, _ := strconv.ParseFloat(text, 64)
	switch {
	case columnType == 'R' && number == 0:
		return "0.000"
	case columnType == 'R':
		return strconv.FormatFloat(number, 'f', 3, 64)
	case strings.ContainsAny(text, "eE"):
		text = strconv.FormatFloat(math.Trunc(number), 'f', 0, 64)
	}
	// The digits are cut as text, since a float64 cannot hold every bigint.
	whole, _, _ := strings.Cut(text, ".")
	digits := strings.TrimLeft(whole, "+-0")
	switch {
	case digits == "":
		return "0"
	case whole[0] == '-':
		return "-" + digits
	}
	return digits
}

// formatText replaces each byte that is not printable ASCII with @.
func formatText(value []byte) string {
	if len(value) == 0 {
		return "(empty)"
	}
	printable := slices.Clone(value)
	for i, b := range printable {
		if b < ' ' || b > '~' {
			printable[i] = '@'
		}
	}
	return string(printable)
}

// formatResult returns a result's values, row after row.
func formatResult(result *pgconn.Result, types string, sort Sort) []string {
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for column, value := range row {
			rows[i] = append(rows[i], formatValue(types[column], result.FieldDescriptions[column].DataTypeOID, value))
		}
	}
	if sort == RowSort {
		slices.SortFunc(rows, slices.Compare)
	}
	values := slices.Concat(rows...)
	if sort == ValueSort {
		slices.Sort(values)
	}
	return values
}

// hashValues returns the line that stands for values in a script.
func hashValues(values []string) string {
	sum := md5.New()
	for _, value := range values {
		fmt.Fprintln(sum, value)
	}
	return fmt.Sprintf("%d values hashing to %x", len(values), sum.Sum(nil))
}

func isHash(expected []string) bool {
	return len(expected) == 1 && hashLine.MatchString(expected[0])
}

// showValues lays values out a row to a line, up to a screenful.
func showValues(values []string, width int) string {
	const mostRows = 40
	if len(values) == 0 {
		return "no rows"
	}
	var lines []string
	for row := range slices.Chunk(values, width) {
		lines = append(lines, strings.Join(row, "\t"))
	}
	if len(lines) > mostRows {
		lines = append(lines[:mostRows], fmt.Sprintf("… and %d more rows", len(lines)-mostRows))
	}
	return strings.Join(lines, "\n")
}
