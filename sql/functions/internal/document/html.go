package document

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// selfClosed finds what is empty in XHTML, but to an HTML parser would hide the rest of the page.
var selfClosed = regexp.MustCompile(`(?i)<(script|style|title|textarea|iframe)(\s[^<>]*)?/>`)

func readHTML(source string) (string, error) {
	if len(source) > maxTextBytes || strings.Count(source, "<") > maxElements {
		return "", tooLarge("it has more than %d MiB of markup or %d tags", maxTextBytes>>20, maxElements)
	}
	// The parser refuses deep nesting, which bounds the recursion here.
	root, err := html.ParseWithOptions(strings.NewReader(selfClosed.ReplaceAllString(source, "")), html.ParseOptionEnableScripting(false))
	if err != nil {
		return "", damaged("its elements are nested too deeply")
	}
	var r htmlReader
	for n := range root.Descendants() {
		switch {
		case n.DataAtom == atom.H1:
			r.hasMainHeading = true
		case n.DataAtom == atom.Title && n.Namespace == "" && r.title == nil:
			r.title = n
		}
	}
	if r.title != nil && !r.hasMainHeading {
		r.heading(1, func() { r.children(r.title) })
	}
	r.children(root)
	return r.String(), nil
}

type htmlReader struct {
	writer
	title          *html.Node
	hasMainHeading bool
	// lists counts those that are open.
	lists int
}

var (
	unreadElements = []atom.Atom{atom.Head, atom.Title, atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noembed,
		atom.Noframes, atom.Svg, atom.Canvas, atom.Audio, atom.Video, atom.Select, atom.Datalist, atom.Nav, atom.Rp, atom.Rt, atom.Annotation}
	headingElements   = []atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}
	paragraphElements = []atom.Atom{atom.P, atom.Div, atom.Section, atom.Article, atom.Aside, atom.Header, atom.Footer, atom.Main,
		atom.Blockquote, atom.Address, atom.Figure, atom.Figcaption, atom.Details, atom.Summary, atom.Form, atom.Fieldset,
		atom.Legend, atom.Center, atom.Hr, atom.Dl, atom.Td, atom.Th, atom.Caption}
	lineElements = []atom.Atom{atom.Dt, atom.Dd, atom.Li}

	hidingStyle = regexp.MustCompile(`(?i)(^|[;\s])display\s*:\s*none`)
)

func attribute(n *html.Node, name string) (value string, ok bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func isUnread(n *html.Node) bool {
	hidden, isHidden := attribute(n, "hidden")
	style, _ := attribute(n, "style")
	return slices.Contains(unreadElements, n.DataAtom) || isHidden && hidden != "until-found" ||
		n.DataAtom != atom.Body && n.DataAtom != atom.Html && hidingStyle.MatchString(style)
}

func (r *htmlReader) children(parent *html.Node) {
	for n := range parent.ChildNodes() {
		r.node(n)
	}
}

func (r *htmlReader) node(n *html.Node) {
	content := func() { r.children(n) }
	switch a := n.DataAtom; {
	case n.Type == html.TextNode:
		r.text(n.Data)
	case n.Type != html.ElementNode || isUnread(n):
	case a == atom.Br && r.pending >= lineGap:
		r.separate(paragraphGap)
	case a == atom.Br:
		r.separate(lineGap)
	case a == atom.Img:
		if alt, _ := attribute(n, "alt"); alt != "" {
			r.text(" " + alt + " ")
		}
	case a == atom.Input:
		if kind, _ := attribute(n, "type"); kind == "checkbox" {
			_, checked := attribute(n, "checked")
			r.text(map[bool]string{true: "[x] ", false: "[ ] "}[checked])
		}
	case a == atom.Sup && n.FirstChild != nil && r.pending == noGap && len(r.out) > 0 && isDigit(r.out[len(r.out)-1]) &&
		n.FirstChild.Type == html.TextNode && strings.IndexAny(n.FirstChild.Data, "0123456789-") == 0:
		r.text("^")
		content()
	case a == atom.Pre:
		r.code(preformatted(n))
	case a == atom.Ul || a == atom.Ol || a == atom.Menu:
		r.list(n)
	case a == atom.Table && holdsData(n):
		r.block(paragraphGap, "", func() { r.rows(n) })
	case slices.Contains(headingElements, a):
		r.heading(slices.Index(headingElements, a)+1, content)
	case slices.Contains(paragraphElements, a):
		r.block(paragraphGap, "", content)
	case slices.Contains(lineElements, a):
		r.block(lineGap, "", content)
	case a == atom.Button:
		r.block(wordGap, "", content)
	default:
		content()
	}
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

func preformatted(pre *html.Node) string {
	var text strings.Builder
	for n := range pre.Descendants() {
		switch {
		case n.Type == html.TextNode && !isUnread(n.Parent):
			text.WriteString(n.Data)
		case n.DataAtom == atom.Br:
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func (r *htmlReader) list(list *html.Node) {
	around, number := paragraphGap, 1
	if r.lists > 0 {
		around = lineGap
	}
	start, _ := attribute(list, "start")
	if given, err := strconv.Atoi(start); err == nil {
		number = given
	}
	r.block(around, "", func() {
		r.lists++
		for n := range list.ChildNodes() {
			if n.DataAtom != atom.Li || isUnread(n) {
				r.node(n)
				continue
			}
			label := "-"
			if list.DataAtom == atom.Ol {
				label, number = strconv.Itoa(number)+".", number+1
			}
			r.block(lineGap, itemMarker(r.lists-1, label), func() { r.children(n) })
		}
		r.lists--
	})
}

// holdsData tells a table from one that only lays out a page.
func holdsData(table *html.Node) bool {
	cells := 0
	for n := range table.Descendants() {
		switch {
		case n.DataAtom == atom.Table || slices.Contains(headingElements, n.DataAtom):
			return false
		case n.DataAtom == atom.Td || n.DataAtom == atom.Th:
			cells++
		}
	}
	role, _ := attribute(table, "role")
	return cells > 1 && role != "presentation"
}

func (r *htmlReader) rows(parent *html.Node) {
	for n := range parent.ChildNodes() {
		switch {
		case isUnread(n):
		case n.DataAtom == atom.Caption:
			r.block(lineGap, "", func() { r.children(n) })
		case n.DataAtom == atom.Tr:
			cells := slices.DeleteFunc(slices.Collect(n.ChildNodes()), func(cell *html.Node) bool { return cell.Type != html.ElementNode || isUnread(cell) })
			r.row(len(cells), func(i int) { r.children(cells[i]) })
		default:
			r.rows(n)
		}
	}
}
