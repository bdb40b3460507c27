package sqllogictest

import (
	"strings"
	"testing"
	"time"
)

func TestRecordsPassFailOrSkip(t *testing.T) {
	t.Parallel()
	const hashOf123 = "3 values hashing to c0710d6b4f15dfa88f600b0e6b624077"
	cases := []struct {
		record string
		want   Status
	}{
		{"statement ok\nSELECT 1", Passed},
		{"statement ok\nSELECT 1 / 0", Failed},
		{"statement error\nSELECT 1", Failed},
		{"statement error by zero\nSELECT 1 / 0", Passed},
		{"statement error out of range\nSELECT 1 / 0", Failed},
		{"query error by zero\nSELECT 1 / 0", Passed},
		{"query error\nSELECT 1", Failed},
		{"query I\nSELECT 1 / 0", Failed},
		{"query I\nSELECT 1", Failed},
		{"query I\nSELECT 1 WHERE false", Passed},
		{"query II\nSELECT 1 WHERE false", Failed},
		{"query I\nVALUES (1, 2), (3, 4)\n----\n1\n2\n3\n4", Failed},
		{"query I\nVALUES (1), (2), (3) ORDER BY 1\n----\n" + hashOf123, Passed},
		{"query I\nVALUES (1), (2), (3) ORDER BY 1 DESC\n----\n" + hashOf123, Failed},
		{"query I nosort same\nSELECT 1\n----\n1", Passed},
		{"query I nosort same\nSELECT 2 - 1; -- A comment.\n----\n1", Passed},
		{"query I nosort same\nSELECT 2\n----\n2", Failed},
		{"onlyif freshet\nstatement ok\nSELECT 1", Passed},
		{"onlyif postgresql\nstatement ok\nSELECT 1", Passed},
		{"onlyif mysql\nstatement ok\nSELECT 1", Skipped},
		{"skipif postgresql\nstatement ok\nSELECT 1", Skipped},
		{"onlyif postgresql\nskipif freshet\nstatement ok\nSELECT 1", Skipped},
		{"onlyif mysql\nhalt\n\nstatement ok\nSELECT 1", Passed},
		{"halt\n\nstatement ok\nSELECT 1", Skipped},
	}
	var text strings.Builder
	for _, c := range cases {
		text.WriteString(c.record + "\n\n")
	}
	for _, mode := range Modes {
		outcomes := run(t, parse(t, text.String()), Options{Mode: mode})
		if len(outcomes) != len(cases) {
			t.Fatalf("%s: %d outcomes of %d records", mode, len(outcomes), len(cases))
		}
		for i, c := range cases {
			if got := outcomes[i].Status; got != c.want {
				t.Errorf("%s: %q has status %d, want %d", mode, c.record, got, c.want)
			}
		}
	}
}

func TestFailureShowsPlaceSQLAndBothResults(t *testing.T) {
	outcomes := run(t, parse(t, "hash-threshold 1\n\nquery IT\nSELECT 1,\n  'a'\n----\n2\nb\n"), Options{})
	want := "test.slt:3: query failed\n    SELECT 1,\n      'a'\n  expected:\n    2\tb\n  got:\n    " + hashValues([]string{"1", "a"}) + "\n    1\ta\n"
	if got := outcomes[0].String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTimeoutIsNotAnExpectedError(t *testing.T) {
	t.Parallel()
	script := parse(t, "statement error\nSUBSCRIBE (SELECT * FROM freshet.source_errors)")
	err := Run(t.Context(), script, Options{Timeout: time.Second}, func(o Outcome) { t.Errorf("reported %+v", o) })
	if err == nil || err.Error() != "test.slt:1: no answer within 1s" {
		t.Errorf("got %v", err)
	}
}
