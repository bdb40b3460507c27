package types

import (
	"bytes"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func appendRowText(dst []byte, fields []Vector, zone *time.Location) []byte {
	dst = append(dst, '(')
	var text []byte
	for i := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if fields[i].IsNull(0) {
			continue
		}
		if text = FormatText(text[:0], &fields[i], 0, zone); len(text) > 0 && !bytes.ContainsAny(text, `(),"\`+spaces) {
			dst = append(dst, text...)
			continue
		}
		dst = append(dst, '"')
		for _, c := range text {
			if c == '"' || c == '\\' {
				dst = append(dst, c)
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"')
	}
	return append(dst, ')')
}

var errAnonymousRow = sqlerr.New(sqlerr.FeatureNotSupported, "input of anonymous composite types is not implemented")

func (v *Vector) setRowText(row int, text string, zone *time.Location) error {
	if v.Type.parts == nil {
		return errAnonymousRow
	}
	malformed := func(detail string) error {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed record literal: "%s"`, text).WithDetail("%s", detail)
	}
	rest, found := strings.CutPrefix(trimSpace(text), "(")
	if !found {
		return malformed("Missing left parenthesis.")
	}
	data := v.Data
	for i, field := range v.Type.Fields() {
		if i > 0 {
			if rest, found = strings.CutPrefix(rest, ","); !found {
				return malformed("Too few columns.")
			}
		}
		value := Vector{Type: field.Type}
		switch content, after := cutRowField(rest); after {
		case "":
			return malformed("Unexpected end of input.")
		case rest:
			value.AppendNull()
		default:
			if err := value.AppendText(content, zone); err != nil {
				return err
			}
			rest = after
		}
		data = AppendItem(data, &value, 0)
	}
	if rest != ")" {
		return malformed("Too many columns.")
	}
	v.SetTail(row, data)
	return nil
}

// cutRowField reads up to a comma or closing parenthesis that is not quoted.
func cutRowField(text string) (content []byte, rest string) {
	for quoted := false; text != "" && (quoted || text[0] != ',' && text[0] != ')'); text = text[1:] {
		switch {
		case len(text) > 1 && (text[0] == '\\' || quoted && text[:2] == `""`):
			text = text[1:]
		case text[0] == '"':
			quoted = !quoted
			continue
		}
		content = append(content, text[0])
	}
	return content, text
}
