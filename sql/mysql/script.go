package mysql

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// ScriptToken measures the word, quotation or comment that a script's text
// begins with; anything else counts as one byte. A conditional comment is one
// token, and what is never closed takes all of text. The result sql is what Parse
// should be given for it: mysqldump writes binary data as it is, which becomes X'…'.
func ScriptToken(text string) (length int, sql string) {
	s := scanner{text: text}
	t := s.next()
	if strings.EqualFold(t.text, "_binary") {
		after := scanner{text: strings.TrimLeft(text[s.offset:], " ")}
		if !after.done() {
			if data := after.next(); data.kind == stringToken && !utf8.ValidString(data.text) {
				return len(text) - len(after.text) + after.offset, "X'" + hex.EncodeToString([]byte(data.value())) + "'"
			}
		}
	}
	for s.conditional && !s.done() {
		s.next()
	}
	return s.offset, text[:s.offset]
}

// SkipComments returns text from its first token that is not space, a
// semicolon or an ordinary comment.
func SkipComments(text string) string {
	for s := (scanner{text: text}); !s.done(); {
		if t := s.next(); t.kind != spaceToken && t.text != ";" {
			return text[t.start:]
		}
	}
	return ""
}
