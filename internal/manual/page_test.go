package manual

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

const root = "../.."

type page struct {
	path   string
	blocks []block
	links  []string
	// anchors has the name that GitHub gives each heading.
	anchors map[string]bool
}

// block is a code block. Its fence has the kind, and then the argument.
type block struct {
	kind, argument, text string
	// section is the anchor of the heading above it, and place its file and line.
	section, place string
}

// pages returns those that match any of some patterns, each of which must match one.
func pages(t *testing.T, patterns ...string) (all []page) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		Check(t, err)
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			all = append(all, readPage(t, path))
		}
	}
	return all
}

func readPage(t *testing.T, path string) page {
	source := []byte(Read(t, path))
	p, section := page{path: path, anchors: map[string]bool{}}, ""
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	Check(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Heading:
			section = p.addAnchor(string(n.Lines().Value(source)))
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			b := block{text: string(n.Lines().Value(source)), section: section, place: path}
			if n.Lines().Len() > 0 {
				b.place += fmt.Sprint(":", bytes.Count(source[:n.Lines().At(0).Start], []byte("\n"))+1)
			}
			if fenced, ok := n.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
				b.kind, b.argument, _ = strings.Cut(string(fenced.Info.Value(source)), " ")
			}
			p.blocks = append(p.blocks, b)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

var punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)

func (p page) addAnchor(heading string) string {
	name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := name
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprint(name, "-", n)
	}
	p.anchors[anchor] = true
	return anchor
}
