package functions

import (
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func TestAnUnreadableDocumentFailsAloneAndByPath(t *testing.T) {
	args := typesOf(kinds(types.Bytea, types.Text))
	f, err := ResolveFunction("document_text", args)
	if err != nil {
		t.Fatal(err)
	}
	c := newCall(t, f, args, types.Of(types.Text), [][]string{{`\x89504e47`, `50% "off".png`}, {"*Fine*", "b.md"}}, nil)
	if f.Kernel(c); len(c.Failures) != 1 || c.Failures[0].Row != 0 || textOf(c, 1) != "Fine" {
		t.Fatalf("the failures are %v, and the second row is %q", c.Failures, textOf(c, 1))
	}
	got := sqlerr.From(c.Failures[0].Err)
	if got.Code != "01F01" || got.Message != `document "50% "off".png" cannot be read: it is a PNG image` || got.Detail != `50% "off".png` || got.Hint == "" {
		t.Errorf("the error is %#v", got)
	}
}
