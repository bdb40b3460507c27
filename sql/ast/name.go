package ast

import (
	"regexp"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// DatabaseName is that of the one database, which may stand in front of a schema's.
const DatabaseName = "freshet"

var (
	plainName   = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	leadingName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")*)"|([^\s".,]+))\s*`)
)

// QuoteName writes a name so that SplitNames reads it back.
func QuoteName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// SplitNames reads the names in a string, such as a search path. They are parted
// by a dot or a comma, and are in lower case unless quoted.
func SplitNames(text, separator string) (names []string, ok bool) {
	for more := strings.TrimSpace(text) != ""; more; {
		match := leadingName.FindStringSubmatch(text)
		if match == nil {
			return nil, false
		}
		names = append(names, strings.ReplaceAll(match[1], `""`, `"`)+strings.Map(lowerASCII, match[2]))
		text, more = strings.CutPrefix(text[len(match[0]):], separator)
	}
	return names, strings.TrimSpace(text) == ""
}

func lowerASCII(r rune) rune {
	if r >= 'A' && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

// ParseName reads a name that is given as a string, as it is to nextval.
func ParseName(text string) (Name, error) {
	switch parts, ok := SplitNames(text, "."); {
	case ok && len(parts) == 1:
		return Name{Name: parts[0]}, nil
	case ok && (len(parts) == 2 || len(parts) == 3 && parts[0] == DatabaseName):
		return Name{Schema: parts[len(parts)-2], Name: parts[len(parts)-1]}, nil
	}
	return Name{}, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
}
