package script

import (
	"regexp"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/mysql"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// scanner knows just enough SQL to find semicolons and variables outside quotes
// and comments. The parser's own scanner cannot: to it, an apostrophe in COPY
// data would open a string.
type scanner struct {
	text      string
	offset    int
	variables map[string]string
	dialect   ast.Dialect
}

const namePattern = `[\w[:^ascii:]]+`

var (
	variableReference = regexp.MustCompile(`^:(?:` + namePattern + `|'` + namePattern + `'|"` + namePattern + `")`)
	delimiterCommand  = regexp.MustCompile(`^(?i)delimiter\s`)
	dollarQuote       = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
)

func (s *scanner) rest() string { return s.text[s.offset:] }

// skipToStatement passes space, comments and semicolons, and reports whether anything is left.
func (s *scanner) skipToStatement() bool {
	if s.dialect == ast.MySQL {
		s.offset = len(s.text) - len(mysql.SkipComments(s.rest()))
		return s.rest() != ""
	}
	for {
		s.offset = len(s.text) - len(strings.TrimLeft(s.rest(), " \t\r\n\f\v;"))
		length, closed := commentLength(s.rest())
		if length == 0 || !closed {
			return s.rest() != ""
		}
		s.offset += length
	}
}

// statement reads up to and including a semicolon, and returns that with its
// variables filled in. On failure, the scanner is at the fault.
func (s *scanner) statement(into *statement) (string, *sqlerr.Error) {
	if s.dialect == ast.MySQL && delimiterCommand.MatchString(s.rest()) {
		return "", sqlerr.Unsupported("DELIMITER").
			WithHint("It comes before triggers, routines and events, which Freshet lacks. Make the dump with --skip-triggers --skip-routines --skip-events, " +
				"or delete from each DELIMITER ;; to the next DELIMITER ; with: sed '/^DELIMITER ;;/,/^DELIMITER ;/d'")
	}
	var sql strings.Builder
	for ended := false; !ended && s.rest() != ""; {
		rest := s.rest()
		length, token := s.token()
		switch token {
		case ";":
			ended = true
		case `\`:
			return "", sqlerr.Unsupported("psql's command %s", strings.Fields(rest)[0]).
				WithHint("A script holds SQL only. Set variables with --set name=value.")
		case ":":
			reference := variableReference.FindString(rest)
			value, found, err := s.expand(reference)
			if err != nil {
				return "", err
			}
			if found {
				token, length = value, len(reference)
			}
		}
		if token != rest[:length] {
			into.substitutions = append(into.substitutions, substitution{offset: sql.Len(), length: len(token), replaced: length})
		}
		sql.WriteString(token)
		s.offset += length
	}
	return sql.String(), nil
}

// token returns the length of the next token, and its SQL.
func (s *scanner) token() (length int, sql string) {
	if s.dialect == ast.MySQL {
		return mysql.ScriptToken(s.rest())
	}
	length = tokenLength(s.rest())
	return length, s.rest()[:length]
}

// expand returns the SQL for a reference. As in psql, an unknown :name is left alone.
func (s *scanner) expand(reference string) (sql string, found bool, err *sqlerr.Error) {
	name := strings.Trim(reference, `:'"`)
	value, found := s.variables[name]
	switch {
	case strings.HasSuffix(reference, name):
		return value, found, nil
	case !found:
		return "", false, sqlerr.New(sqlerr.UndefinedParameter, "variable %q is not set", name).WithHint("Pass --set %s=value to freshet run.", name)
	case reference[1] == '"' && s.dialect == ast.MySQL:
		return "`" + strings.ReplaceAll(value, "`", "``") + "`", true, nil
	case reference[1] == '"':
		return QuoteName(value), true, nil
	case s.dialect == ast.MySQL:
		value = strings.ReplaceAll(value, `\`, `\\`)
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'", true, nil
}

// copyData reads from the next line up to a line of `\.`, or the end of the script.
func (s *scanner) copyData() (string, *sqlerr.Error) {
	s.offset = len(s.text) - len(strings.TrimLeft(s.rest(), " \t\r"))
	line, data, _ := strings.Cut(s.rest(), "\n")
	if line != "" && !strings.HasPrefix(line, "--") {
		return "", sqlerr.New(sqlerr.SyntaxError, "COPY FROM STDIN must end its line").WithHint(`Put the data on the lines below it, and then a line of \.`)
	}
	start := len(s.text) - len(data)
	s.offset = start
	for line := range strings.Lines(data) {
		end := s.offset
		s.offset += len(line)
		if strings.TrimRight(line, "\r\n") == `\.` {
			return s.text[start:end], nil
		}
	}
	return data, nil
}

// tokenLength measures the word, quotation or comment that text begins with;
// anything else counts as one byte. What is never closed takes all of text.
func tokenLength(text string) int {
	if length, _ := commentLength(text); length > 0 {
		return length
	}
	switch c := text[0]; {
	case c == '\'' || c == '"':
		return quotedLength(text, false)
	case strings.HasPrefix(text, "E'") || strings.HasPrefix(text, "e'"):
		return 1 + quotedLength(text[1:], true)
	case strings.HasPrefix(text, "::"):
		return 2
	case c == '$':
		tag := dollarQuote.FindString(text)
		_, after, _ := strings.Cut(text[len(tag):], tag)
		return max(1, len(text)-len(after))
	}
	length := 0
	for length < len(text) && isWordByte(text[length]) {
		length++
	}
	return max(1, length)
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func quotedLength(text string, backslashEscapes bool) int {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch {
		case backslashEscapes && text[i] == '\\', text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

// commentLength is zero unless text begins with a comment.
func commentLength(text string) (length int, closed bool) {
	if strings.HasPrefix(text, "--") {
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end, true
		}
		return len(text), true
	}
	depth := 0
	for length < len(text) {
		switch {
		case strings.HasPrefix(text[length:], "/*"):
			length, depth = length+2, depth+1
		case depth > 0 && strings.HasPrefix(text[length:], "*/"):
			length, depth = length+2, depth-1
		case depth > 0:
			length++
		}
		if depth == 0 {
			break
		}
	}
	return length, depth == 0
}
