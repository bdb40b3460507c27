package format

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// unavailable is what Debezium writes for a large value that an update left alone.
const unavailable = "__debezium_unavailable_value"

// placeholders has its form for each type, without spaces.
var placeholders = func() map[string]bool {
	// This is the UUID of version 3 that Java derives from it.
	const asUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"
	raw := []byte(unavailable)
	forms := map[string]bool{
		fmt.Sprintf("[%q]", asUUID):                          true,
		fmt.Sprintf("{%q:%[1]q}", unavailable):               true,
		strings.ReplaceAll(fmt.Sprintf("%d", raw), " ", ","): true,
	}
	for _, text := range []string{unavailable, base64.StdEncoding.EncodeToString(raw), hex.EncodeToString(raw), `\x` + hex.EncodeToString(raw)} {
		forms[text], forms[fmt.Sprintf("[%q]", text)] = true, true
	}
	return forms
}()

func isPlaceholder(c *cell) bool {
	const longest = 1024
	if len(c.text) < len(unavailable) || len(c.text) > longest {
		return false
	}
	if c.kind == jsonNested && bytes.ContainsAny(c.text, " \t\r\n") {
		var compact bytes.Buffer
		return json.Compact(&compact, c.text) == nil && placeholders[compact.String()]
	}
	return placeholders[string(c.text)]
}
