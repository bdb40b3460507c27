package remote

import (
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestMistakesInADefinitionAreExplained(t *testing.T) {
	const url = "http://127.0.0.1/f"
	twoTexts := func(d Definition) Definition { d.Args = []Shape{Text, Text}; return d }
	for want, d := range map[string]Definition{
		"not a valid URL":              define("ftp://user:hunter2@127.0.0.1", Text),
		"'json' or 'openai_chat' or":   define(url, Text, with{"api": "openai", "model": "m"}),
		`unknown option "model"`:       define(url, Text, with{"model": "m"}),
		`unknown option "batch_size"`:  chatter(url, Text, with{"batch_size": "2"}),
		"from 1 to 10000":              define(url, Text, with{"batch_size": "0"}),
		"from 1 to 1000.":              define(url, Text, with{"concurrency": "many"}),
		"option rate_limit":            define(url, Text, with{"rate_limit": "-1"}),
		"option timeout":               define(url, Text, with{"timeout": "5"}),
		"option token":                 define(url, Text, with{"token": "hunter2\n"}),
		"option headers":               define(url, Text, with{"headers": "hunter2"}),
		"a JSON object":                define(url, Text, with{"extra": "null"}),
		`without "stream"`:             chatter(url, Text, with{"extra": `{"stream": true}`}),
		`without "model"`:              chatter(url, Text, with{"extra": `{"model": "other"}`}),
		"from 0 to 2":                  chatter(url, Text, with{"temperature": "NaN"}),
		"option allow_truncated":       chatter(url, Text, with{"allow_truncated": "maybe"}),
		"returning text or jsonb":      chatter(url, Vector, nil),
		"both option system":           twoTexts(chatter(url, Text, with{"system": "s"})),
		"RETURNS vector(n)":            twoTexts(embedder(url, 3, nil)),
		"option model is required":     embedder(url, 3, with{"model": " "}),
		"3, as the result is declared": embedder(url, 3, with{"dimensions": "4"}),
		"'float' or 'base64'":          embedder(url, 3, with{"encoding": "int8"}),
	} {
		err := Check(d)
		if err == nil {
			t.Errorf("no error with %q", want)
			continue
		}
		if text := err.Error() + " " + sqlerr.From(err).Hint; !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("got %q, want %q and no secret", text, want)
		}
	}
}
