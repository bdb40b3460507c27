package document_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"

	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/functions/internal/document"
	"github.com/freshet-db/freshet/sql/functions/internal/documenttest"
	"github.com/freshet-db/freshet/sql/types"
)

var edits = flag.Int("edits", 1, "the edits to try on a long document of each format")

// chunksOf gives the texts of chunks(text, 800, 100).
func chunksOf(t *testing.T, text string) (chunks []string) {
	args := []types.Type{types.Of(types.Text), types.Of(types.Int4), types.Of(types.Int4)}
	f, err := functions.ResolveFunction("chunks", args)
	if err != nil {
		t.Fatal(err)
	}
	c := &functions.Call{Out: &types.Vector{Type: types.RowOf(f.Columns)}}
	for i, value := range []string{text, "800", "100"} {
		c.Args = append(c.Args, &types.Vector{Type: args[i]})
		if err := c.Args[i].AppendText([]byte(value), nil); err != nil {
			t.Fatal(err)
		}
	}
	err = f.Generate(c, 0, func() bool {
		_, chunk, _ := strings.Cut(string(types.FormatText(nil, c.Out, c.Out.Len()-1, nil)), ",")
		chunks = append(chunks, chunk)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return chunks
}

func TestEditingAParagraphOfAHundredPagesMakesAtMostThreeChunks(t *testing.T) {
	marked := func(heading, body string) func([]string) string {
		return func(paragraphs []string) string {
			var text strings.Builder
			for _, paragraph := range paragraphs {
				title, isHeading := strings.CutPrefix(paragraph, "# ")
				fmt.Fprintf(&text, map[bool]string{true: heading, false: body}[isHeading], title)
			}
			return text.String()
		}
	}
	set := func(justified bool) func([]string) string {
		return func(paragraphs []string) string {
			return string(documenttest.PDF(t, func(pdf *fpdf.Fpdf) {
				if documenttest.Flow(pdf, justified, paragraphs); pdf.PageCount() < 100 {
					t.Fatalf("there are only %d pages", pdf.PageCount())
				}
			}))
		}
	}
	wordBody := marked(`<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>%s</w:t></w:r></w:p>`, "<w:p><w:r><w:t>%s</w:t></w:r></w:p>")
	for name, write := range map[string]func([]string) string{
		"a.md":          marked("# %s\n", "%s\n\n"),
		"a.html":        marked("<h1>%s</h1>", "<p>%s</p>"),
		"a.docx":        func(paragraphs []string) string { return string(documenttest.DOCX(t, wordBody(paragraphs))) },
		"ragged.pdf":    set(false),
		"justified.pdf": set(true),
	} {
		random, paragraphs := rand.New(rand.NewPCG(7, 8)), make([]string, 1150)
		for i := range paragraphs {
			if paragraphs[i] = documenttest.Paragraph(random, 7); i%20 == 0 {
				paragraphs[i] = fmt.Sprint("# Part ", i)
			}
		}
		chunks := func() []string {
			text, err := document.Text([]byte(write(paragraphs)), name)
			if err != nil {
				t.Fatal(err)
			}
			return chunksOf(t, text)
		}
		before, counts := chunks(), map[int]int{}
		for range *edits {
			// An early paragraph moves the most pages.
			paragraphs[20*random.IntN(10)+1+random.IntN(19)] = documenttest.Paragraph(random, 7)
			after := chunks()
			count := len(slices.DeleteFunc(slices.Clone(after), func(chunk string) bool { return slices.Contains(before, chunk) }))
			if counts[count]++; count < 1 || count > 3 {
				t.Errorf("an edit of %s makes %d chunks", name, count)
			}
			before = after
		}
		t.Logf("%s: %d chunks; edits by new chunks %v", name, len(before), counts)
	}
}
