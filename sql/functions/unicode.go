package functions

import (
	"bytes"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func unicodeFunctions() []*Function {
	defaultForm := []byte("NFC")
	return []*Function{
		contextual2("convert_to", text, text, bytea, func(_ *Call, s, name []byte) ([]byte, error) { return s, requireUTF8(name) }),
		contextual2("convert_from", bytea, text, text, func(_ *Call, data, name []byte) ([]byte, error) {
			if err := requireUTF8(name); err != nil {
				return nil, err
			}
			return data, types.CheckEncoding(data)
		}),
		contextual1("normalize", text, text, func(c *Call, s []byte) ([]byte, error) { return normalize(c, s, defaultForm) }),
		contextual2("normalize", text, text, text, normalize),
		contextual1("is_normalized", text, boolean, func(c *Call, s []byte) (bool, error) { return isNormalized(c, s, defaultForm) }),
		contextual2("is_normalized", text, text, boolean, isNormalized),
	}
}

func normalize(c *Call, s, name []byte) ([]byte, error) {
	form, err := cached(c, name, normalFormByName)
	if err != nil {
		return nil, err
	}
	// The library breaks up a long run of marks with a joiner, which PostgreSQL does not.
	result, joiner := form.Append(c.scratch(), s...), []byte(norm.GraphemeJoiner)
	if bytes.Count(result, joiner) > bytes.Count(s, joiner) {
		return nil, sqlerr.Unsupported("normalizing more than 30 combining marks in a row")
	}
	return result, nil
}

func isNormalized(c *Call, s, name []byte) (bool, error) {
	normal, err := normalize(c, s, name)
	return bytes.Equal(normal, s), err
}

func normalFormByName(name string) (norm.Form, error) {
	form, known := normalForms[strings.ToUpper(name)]
	if !known {
		return form, sqlerr.New(sqlerr.InvalidParameterValue, "invalid normalization form: %s", name).WithHint("Use NFC, NFD, NFKC or NFKD.")
	}
	return form, nil
}

func requireUTF8(name []byte) error {
	switch strings.ToLower(string(name)) {
	case "utf8", "utf-8", "utf_8", "unicode":
		return nil
	}
	return sqlerr.Unsupported(`the encoding "%s"`, name).WithHint("Use UTF8.")
}
