package script

import (
	"slices"
	"strings"
	"testing"
)

var variables = map[string]string{"n": "12345", "text": "it's", "name": `a"b`, "empty": ""}

func TestVariablesAreFilledOutsideQuotesAndComments(t *testing.T) {
	for text, want := range map[string]string{
		`:n, :'text', :"name", :'empty', :n::text;x`: `12345, 'it''s', "a""b", '', 12345::text;`,
		`a::n, :unknown, a[1:2], f(a := 1)`:          "",
		`':n;''', ":n;""", E'\';:n', e'''\';'`:       "",
		`date'\', :n`:                                `date'\', 12345`,
		`$$;:n$$, $a$ $$; $a$, a$b$, $1;x`:           `$$;:n$$, $a$ $$; $a$, a$b$, $1;`,
		"/* /* ; */ :n; */ -- :n;\n:n":               "/* /* ; */ :n; */ -- :n;\n12345",
		"'never closed; :n":                          "",
	} {
		if want == "" {
			want = text
		}
		s := scanner{text: text, variables: variables}
		if got, err := s.statement(&statement{}); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestCopyDataEndsAtItsMarkerOrWithTheScript(t *testing.T) {
	s, err := Parse("f.sql", "\ufeffCOPY a FROM STDIN;\r\n'\r\n\\.\r\nCOPY b FROM STDIN;\n\\.\n;SELECT 1; COPY c FROM stdin; -- c\n\\.x\n/*", Options{})
	if err != nil {
		t.Fatal(err)
	}
	var data []string
	for _, statement := range s.statements {
		data = append(data, statement.data)
	}
	if want := []string{"'\r\n", "", "", "\\.x\n/*"}; !slices.Equal(data, want) {
		t.Errorf("got %q, want %q", data, want)
	}
}

func TestErrorsPointIntoTheScriptAsWritten(t *testing.T) {
	for _, c := range []struct{ text, start, shown, caret string }{
		{"SELECT 1;\nSELECT :n, :empty'世界' ) x", "f.sql:2: ERROR: syntax error",
			"SELECT :n, :empty'世界' ) x",
			"                        ^"},
		{"SELECT 1 :n", "f.sql:1: ERROR: syntax error", "SELECT 1 :n", "         ^"},
		{"SELECT 1 +\r\n\r\n", "f.sql:1: ERROR: syntax error at end of input", "SELECT 1 +", "          ^"},
		{"SELECT :'unset'", `f.sql:1: ERROR: variable "unset" is not set`, "SELECT :'unset'", "       ^"},
		{"SELECT 1;\n\\i other.sql", `f.sql:2: ERROR: psql's command \i is not supported`, `\i other.sql`, "^"},
		{"SELECT 1; /* open", "f.sql:1: ERROR: unterminated /* comment", "SELECT 1; /* open", "          ^"},
		{"COPY t FROM STDIN; SELECT 1;", "f.sql:1: ERROR: COPY FROM STDIN must end its line",
			"COPY t FROM STDIN; SELECT 1;",
			"                   ^"},
		{"SELECT " + strings.Repeat("1,", 100) + ")", "f.sql:1: ERROR: syntax error", "..." + strings.Repeat("1,", 30) + ")", strings.Repeat(" ", 63) + "^"},
	} {
		_, err := Parse("f.sql", c.text, Options{Variables: variables})
		if err == nil || !strings.HasPrefix(err.Error(), c.start) || !strings.Contains(err.Error(), "\n    "+c.shown+"\n    "+c.caret) {
			t.Errorf("%q gave:\n%v", c.text, err)
		}
	}
}
