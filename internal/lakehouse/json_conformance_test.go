package lakehouse

import (
	"encoding/json"
	"math/big"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// TestConformanceJSONTestSuite reads each document as a whole file and as the
// value of a key, and compares it with what encoding/json makes of it.
func TestConformanceJSONTestSuite(t *testing.T) {
	// PostgreSQL's jsonb refuses these too.
	c := openTextCorpus(t, "json-test-suite", map[string]textRefusal{
		"y_object_escaped_null_in_key.json": {cause: "Unicode escape"},
		"y_string_null_escape.json":         {cause: "Unicode escape"},
	})
	c.each("y_*.json", 95, func(c textCorpus) {
		document := Read(c.T, c.path)
		want := jsonValue(c.T, document)
		check := func(whole bool) {
			rows := c.rows("SELECT coalesce(data, 'null') FROM file")
			if whole != (len(rows) == 1) || whole && !reflect.DeepEqual(jsonValue(c.T, rows[0][0]), want) {
				c.T.Fatalf("read %s as %q", document, rows)
			}
		}
		c.given = "split = 'file'"
		c.read("", "JSON", check)
		c.given, c.path = "", filepath.Join(c.T.TempDir(), filepath.Base(c.path))
		Write(c.T, c.path, `{"data":`+document+"}\n")
		c.read("(data jsonb)", "JSON", check)
	})
}

// jsonValue parses a document, with numbers as exact fractions.
func jsonValue(t *testing.T, document string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	Check(t, decoder.Decode(&value))
	return withExactNumbers(value)
}

func withExactNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(value))
		return json.Number(exact.String())
	case []any:
		for i := range value {
			value[i] = withExactNumbers(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = withExactNumbers(value[key])
		}
	}
	return value
}
