package freshettest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/freshet-db/freshet"
)

const separator = "--"

// expect fails unless what the watcher's cursor has ready is want.
func expect(ctx context.Context, watcher *freshet.Tx, want []string) error {
	var got []string
	var previous int64
	for row, err := range freshet.Query[freshet.Row](ctx, watcher, "FETCH ALL watched WITH (timeout = '0s')") {
		if err != nil {
			return err
		}
		at, line, err := spell(row)
		if err != nil {
			return err
		}
		if got != nil && at != previous {
			got = append(got, separator)
		}
		got, previous = append(got, line), at
	}
	if lines, same := compare(epochsOf(want), epochsOf(got)); !same {
		return fmt.Errorf("the stream differs:\n%s", strings.Join(lines, "\n"))
	}
	return nil
}

// spell writes a row of a subscription as a line.
func spell(row freshet.Row) (at int64, line string, err error) {
	var diff int64
	targets := []any{&at, &diff}
	values := make([]*string, len(row.Columns())-len(targets))
	for i := range values {
		targets = append(targets, &values[i])
	}
	if err := row.Scan(targets...); err != nil {
		return 0, "", err
	}
	texts := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == nil:
			texts[i] = "NULL"
		case *value == "" || *value == "NULL" || *value != strings.TrimSpace(*value) ||
			strings.ContainsAny(*value, `,"`) || strings.ContainsFunc(*value, unicode.IsControl):
			texts[i] = strconv.Quote(*value)
		default:
			texts[i] = *value
		}
	}
	return at, fmt.Sprintf("%+d (%s)", diff, strings.Join(texts, ", ")), nil
}

func epochsOf(lines []string) [][]string {
	epochs := [][]string{nil}
	for _, line := range lines {
		if last := len(epochs) - 1; line == separator {
			epochs = append(epochs, nil)
		} else {
			epochs[last] = append(epochs[last], line)
		}
	}
	return epochs
}

// compare lists both streams as one, epoch by epoch, and marks what only one of them has.
func compare(want, got [][]string) (lines []string, same bool) {
	same = true
	add := func(mark, line string) {
		lines, same = append(lines, fmt.Sprintf("%10s  %s", mark, line)), same && mark == ""
	}
	for i := range max(len(want), len(got)) {
		var wanted, sent []string
		if i < len(want) {
			wanted = want[i]
		}
		if i < len(got) {
			sent = slices.Sorted(slices.Values(got[i]))
		}
		if i > 0 {
			add("", separator)
		}
		for _, line := range wanted {
			if at, found := slices.BinarySearch(sent, line); found {
				sent = slices.Delete(sent, at, at+1)
				add("", line)
			} else {
				add("missing", line)
			}
		}
		for _, line := range sent {
			add("unexpected", line)
		}
	}
	return lines, same
}
