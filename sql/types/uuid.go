package types

import (
	"encoding/hex"
	"strings"
)

// setUUID reads 32 hex digits, perhaps in braces, with a hyphen after any group of four.
func (v *Vector) setUUID(row int, text string) error {
	const groups, groupDigits = 8, 4
	rest, braced := strings.CutPrefix(text, "{")
	data := v.Data
	for group := range groups {
		if group > 0 {
			rest = strings.TrimPrefix(rest, "-")
		}
		if len(rest) < groupDigits {
			return invalidSyntax(UUID, text)
		}
		var err error
		if data, err = hex.AppendDecode(data, borrowBytes(rest[:groupDigits])); err != nil {
			return invalidSyntax(UUID, text)
		}
		rest = rest[groupDigits:]
	}
	if braced && rest != "}" || !braced && rest != "" {
		return invalidSyntax(UUID, text)
	}
	v.SetTail(row, data)
	return nil
}

func appendUUIDText(dst, id []byte) []byte {
	for _, length := range [...]int{4, 2, 2, 2} {
		dst, id = append(hex.AppendEncode(dst, id[:length]), '-'), id[length:]
	}
	return hex.AppendEncode(dst, id)
}
