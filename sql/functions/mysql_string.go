package functions

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	gojson "encoding/json"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/types"
)

func mysqlStringFunctions() []*Function {
	return []*Function{
		total1("lower", text, text, bytes.ToLower),
		total1("upper", text, text, bytes.ToUpper),
		partial3("substring", text, bigint, bigint, text, func(s []byte, position, length int64) ([]byte, error) {
			first, end := mysqlRange(int64(utf8.RuneCount(s)), position, length)
			return s[types.CharacterOffset(s, first):types.CharacterOffset(s, end)], nil
		}).infallible(),
		partial3("substring", bytea, bigint, bigint, bytea, func(s []byte, position, length int64) ([]byte, error) {
			first, end := mysqlRange(int64(len(s)), position, length)
			return s[first:end], nil
		}).infallible(),
		partial3("substring_index", text, text, bigint, text, substringIndex).infallible(),
		partial3("locate", text, text, bigint, bigint, mysqlLocate).infallible(),
		partial3("trim", text, text, text, text, mysqlTrim).infallible(),
		total2("find_in_set", text, text, bigint, placeInSet),
		total2("is_set", text, text, boolean, func(set, members []byte) bool {
			return len(set) == 0 || !slices.ContainsFunc(bytes.Split(set, []byte(",")), func(item []byte) bool { return placeInSet(item, members) == 0 })
		}),
		partial1("unhex", text, bytea, func(digits []byte) ([]byte, error) {
			value, err := hex.DecodeString("0"[:len(digits)%2] + string(digits))
			if err != nil {
				return nil, errNull
			}
			return value, nil
		}).infallible(),
		total1("sha1", bytea, text, func(s []byte) []byte { return hex.AppendEncode(nil, new(sha1.Sum(s))[:]) }),
		total1("crc32", bytea, bigint, func(s []byte) int64 { return int64(crc32.ChecksumIEEE(s)) }),
		total1("regexp", text, text, func(s []byte) []byte { return []byte(mysqlEscapes.Replace(string(s))) }),
		total1("replacement", text, text, mysqlReplacement),
		partial1("json_length", text, bigint, mysqlJSONLength),
	}
}

// mysqlRange returns the part of a string that starts at a position, counted
// from the end if negative.
func mysqlRange(size, position, length int64) (first, end int64) {
	if first = position - 1; position < 0 {
		first = size + position
	}
	if first < 0 || first >= size || length <= 0 {
		return 0, 0
	}
	return first, first + min(length, size-first)
}

func substringIndex(s, delimiter []byte, count int64) ([]byte, error) {
	if len(delimiter) == 0 {
		return []byte{}, nil
	}
	parts := bytes.Split(s, delimiter)
	if n := int64(len(parts)); count >= 0 {
		parts = parts[:min(count, n)]
	} else {
		parts = parts[max(n+count, 0):]
	}
	return bytes.Join(parts, delimiter), nil
}

func mysqlLocate(wanted, s []byte, position int64) (int64, error) {
	if position < 1 || position > int64(utf8.RuneCount(s))+1 {
		return 0, nil
	}
	before, _, found := bytes.Cut(s[types.CharacterOffset(s, position-1):], wanted)
	return bit(found) * (position + int64(utf8.RuneCount(before))), nil
}

// mysqlTrim removes repeats of a string, where PostgreSQL's trim takes a set of characters.
func mysqlTrim(s, unwanted, side []byte) ([]byte, error) {
	for len(unwanted) > 0 && string(side) != "TRAILING" && bytes.HasPrefix(s, unwanted) {
		s = s[len(unwanted):]
	}
	for len(unwanted) > 0 && string(side) != "LEADING" && bytes.HasSuffix(s, unwanted) {
		s = s[:len(s)-len(unwanted)]
	}
	return s, nil
}

func placeInSet(item, set []byte) int64 {
	if len(set) == 0 {
		return 0
	}
	return int64(1 + slices.IndexFunc(bytes.Split(set, []byte(",")), func(member []byte) bool { return bytes.Equal(member, item) }))
}

// mysqlEscapes has those of a regular expression that PostgreSQL spells another way.
var mysqlEscapes = strings.NewReplacer(`\\`, `\\`, `\b`, `\y`, `\B`, `\Y`, `\z`, `\Z`)

var replacementParts = regexp.MustCompile(`(?s)\\.|\$\d`)

// mysqlReplacement writes $1 as \1, and drops the backslashes that only quote.
func mysqlReplacement(s []byte) []byte {
	return []byte(replacementParts.ReplaceAllStringFunc(string(s), func(part string) string {
		switch {
		case part == "$0":
			return `\&`
		case part[0] == '$', part == `\\`:
			return `\` + part[1:]
		}
		return part[1:]
	}))
}

func mysqlJSONLength(document []byte) (int64, error) {
	switch {
	case bytes.HasPrefix(document, []byte("[")):
		var items []gojson.RawMessage
		err := gojson.Unmarshal(document, &items)
		return int64(len(items)), err
	case bytes.HasPrefix(document, []byte("{")):
		var members map[string]gojson.RawMessage
		err := gojson.Unmarshal(document, &members)
		return int64(len(members)), err
	}
	return 1, nil
}
