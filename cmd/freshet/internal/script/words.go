package script

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
)

// words is a statement's tokens, without what makes no difference to it: space, comments, the case
// of what is not quoted, IF NOT EXISTS and OR REPLACE. Passwords are masked. Data directories
// hold digests of these, so a change here would have their scripts' writes run again.
type words []string

func wordsOf(statement ast.Statement) words {
	return splitWords(statement.Text(), statement.Dialect())
}

func splitWords(text string, dialect ast.Dialect) (w words) {
	for scan := (scanner{text: text, dialect: dialect}); scan.rest() != ""; {
		rest := scan.rest()
		length, _ := scan.token()
		scan.offset += length
		switch token := rest[:length]; {
		case strings.TrimSpace(token) == "", token == ";", isComment(token, dialect):
		case strings.ContainsAny(token, "'\"`") || !isWordByte(token[0]) || token[0] == '$':
			w = append(w, token)
		default:
			w = append(w, lowerASCII(token))
		}
	}
	if len(w) > 0 && w[0] == "create" {
		w = w.without("or", "replace").without("if", "not", "exists")
	}
	return w
}

func isComment(token string, dialect ast.Dialect) bool {
	if dialect == ast.MySQL && (token[0] == '#' || strings.HasPrefix(token, "/*!")) {
		return token[0] == '#'
	}
	return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
}

func lowerASCII(word string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, word)
}

// index returns where a phrase first is, or -1.
func (w words) index(phrase ...string) int {
	for i := 0; i+len(phrase) <= len(w); i++ {
		if slices.Equal(w[i:i+len(phrase)], phrase) {
			return i
		}
	}
	return -1
}

// without takes a phrase out, if it comes no later than a CREATE's name can.
func (w words) without(phrase ...string) words {
	const latest = 4
	if i := w.index(phrase...); i >= 0 && i <= latest {
		return slices.Delete(w, i, i+len(phrase))
	}
	return w
}

func (w words) mentions(name string) bool {
	return slices.Contains(w, name) || slices.Contains(w, QuoteName(name))
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
