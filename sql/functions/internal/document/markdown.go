package document

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html/atom"
)

var markdown = goldmark.New(
	goldmark.WithExtensions(extension.Table, extension.TaskList),
	goldmark.WithRendererOptions(html.WithUnsafe()))

var (
	frontMatter = regexp.MustCompile(`(?s)\A---\n([\w-]+:.*?)\n(?:---|\.\.\.)(?:\n|\z)`)
	// A footnote would otherwise be taken for a link's definition, and dropped.
	footnote = regexp.MustCompile(`(?m)^\[\^[^\]\s]+\]:`)
	tagName  = regexp.MustCompile(`^</?([\w-]+)`)
)

// readMarkdown goes by way of HTML, which Markdown may hold. What is too intricate for that is still
// legible, so it stays as it is.
func readMarkdown(source string) string {
	var front string
	body := source
	if match := frontMatter.FindStringSubmatch(source); match != nil {
		front, body = match[1], source[len(match[0]):]
	}
	if !isTooIntricate(body) {
		marked := []byte(footnote.ReplaceAllString(body, "\n\\$0"))
		tree := markdown.Parser().Parse(text.NewReader(marked))
		simplify(tree, marked)
		var page strings.Builder
		if markdown.Renderer().Render(&page, marked, tree) == nil {
			if read, err := readHTML(page.String()); err == nil {
				return strings.TrimSpace(front + "\n\n" + read)
			}
		}
	}
	return strings.TrimSpace(source)
}

// isTooIntricate bounds what the parser recurses on, or takes more than linear time or memory for.
func isTooIntricate(source string) bool {
	const maxBytes, maxPrefix, maxInlineMarks, maxCells = 8 << 20, 200, 5000, 1 << 20
	marks, lines, columns := 0, 0, 0
	for line := range strings.Lines(source) {
		rest := strings.TrimLeft(line, " \t>-+*.)0123456789")
		if strings.TrimSpace(line) == "" {
			marks, lines, columns = 0, 0, 0
		}
		for _, mark := range []string{"*", "_", "[", "]", "<", "`"} {
			marks += strings.Count(line, mark)
		}
		lines, columns = lines+1, max(columns, strings.Count(line, "|"))
		if marks > maxInlineMarks || len(line)-len(rest) > maxPrefix || lines*columns > maxCells {
			return true
		}
	}
	return len(source) > maxBytes
}

// phrasingElements are those that a tag within a paragraph is taken for. Any other, such as <name>, is text.
var phrasingElements = []atom.Atom{atom.A, atom.Abbr, atom.B, atom.Br, atom.Cite, atom.Code, atom.Del, atom.Details, atom.Div, atom.Em,
	atom.Font, atom.I, atom.Img, atom.Ins, atom.Kbd, atom.Li, atom.Mark, atom.Ol, atom.P, atom.S, atom.Small, atom.Span, atom.Strong,
	atom.Sub, atom.Summary, atom.Sup, atom.Tt, atom.U, atom.Ul, atom.Var, atom.Wbr}

// simplify drops the targets of links, which one definition can repeat without bound, and makes text of what only looks like a tag.
func simplify(parent ast.Node, source []byte) {
	for n := parent.FirstChild(); n != nil; {
		next := n.NextSibling()
		switch n := n.(type) {
		case *ast.Link:
			n.Destination, n.Title = nil, nil
		case *ast.Image:
			n.Destination, n.Title = nil, nil
		case *ast.RawHTML:
			tag := n.Segments.Value(source)
			if name := tagName.FindSubmatch(tag); name != nil && !slices.Contains(phrasingElements, atom.Lookup([]byte(strings.ToLower(string(name[1]))))) {
				parent.ReplaceChild(parent, n, ast.NewString(tag))
			}
		}
		simplify(n, source)
		n = next
	}
}
