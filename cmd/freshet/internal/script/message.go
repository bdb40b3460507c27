package script

import (
	"fmt"
	"strings"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const errorSeverity engine.Severity = "ERROR"

// Message is an error or a notice, laid out for a terminal with its place in a script.
type Message struct{ text string }

func (m *Message) Error() string { return m.text }

// message places err at its position in a statement, or else at the statement's first line.
func (s *Script) message(severity engine.Severity, err *sqlerr.Error, in *statement) *Message {
	if err.Position == 0 {
		return s.messageAt(severity, err, in.start, false)
	}
	return s.messageAt(severity, err, in.scriptOffset(err.Position-1), true)
}

// mayHoldCredential reports whether the line at an offset is part of a statement that may have a password.
func (s *Script) mayHoldCredential(offset int) bool {
	line := strings.LastIndexByte(s.text[:offset], '\n') + 1
	start := strings.LastIndexByte(s.text[:line], ';') + 1
	rest, _, _ := strings.Cut(s.text[offset:], "\n")
	return credential.MayBeIn(s.text[start : offset+len(rest)])
}

// messageAt names no place in a script without a name.
func (s *Script) messageAt(severity engine.Severity, err *sqlerr.Error, offset int, caret bool) *Message {
	offset = min(offset, len(strings.TrimRight(s.text, " \t\r\n")))
	before, after := s.text[:offset], s.text[offset:]
	var text strings.Builder
	if s.name != "" {
		fmt.Fprintf(&text, "%s:%d: ", s.name, 1+strings.Count(before, "\n"))
	}
	fmt.Fprintf(&text, "%s: %s", severity, err.Message)
	after, _, _ = strings.Cut(after, "\n")
	if caret && s.name != "" && !s.mayHoldCredential(offset) {
		text.WriteString(excerpt(before[strings.LastIndexByte(before, '\n')+1:], strings.TrimRight(after, "\r")))
	}
	for _, part := range [][2]string{{"DETAIL", err.Detail}, {"HINT", err.Hint}, {"CONTEXT", err.Where}} {
		if part[1] != "" {
			fmt.Fprintf(&text, "\n%s: %s", part[0], part[1])
		}
	}
	return &Message{text.String()}
}

// excerpt shows the two parts of a line, with a caret under the start of the second.
func excerpt(before, after string) string {
	const reach = 60
	if runes := []rune(before); len(runes) > reach {
		before = "..." + string(runes[len(runes)-reach:])
	}
	if runes := []rune(after); len(runes) > reach {
		after = string(runes[:reach]) + "..."
	}
	line := strings.ReplaceAll(before+after, "\t", " ")
	return "\n    " + line + "\n    " + strings.Repeat(" ", output.Width(before)) + "^"
}
