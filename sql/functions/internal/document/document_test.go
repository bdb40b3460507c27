package document

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/freshet-db/freshet/sql/functions/internal/documenttest"
)

func expectText(t *testing.T, name, data, want string) {
	t.Helper()
	if got, err := Text([]byte(data), name); got != want || err != nil {
		t.Errorf("%s %.200q gives\n%q, %v; want\n%q", name, data, got, err, want)
	}
}

func expectRefusal(t *testing.T, name, data, reason string) {
	t.Helper()
	got, err := Text([]byte(data), name)
	if unreadable, ok := errors.AsType[*Unreadable](err); !ok || !strings.Contains(unreadable.Reason, reason) || unreadable.Hint == "" {
		t.Errorf("%s %.40q gives %.40q, %v; want the reason %q", name, data, got, err, reason)
	}
}

func inUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestPlainTextIsDecoded(t *testing.T) {
	for data, want := range map[string]string{
		"":                                     "",
		"\ufeffone\r\ntwo\rthree\fend\r\n\x1a": "one\ntwo\nthree\n\nend",
		"caf\xe9 \x93au lait\x94 \x805":        "café “au lait” €5",
		"\x1b[1;32mok\x1b[0m":                  "ok",
		"naïve caf\xe9":                        "naïve café",
		inUTF16("日本語\r\n🙂"):                    "日本語\n🙂",
		"\xfe\xff\x00h\x00i":                   "hi",
		"a\x00b\x00\x00\x00\x00\x00\x00":       "ab",
		"*a* <b> &amp; %PDF-1.4":               "*a* <b> &amp; %PDF-1.4",
	} {
		expectText(t, "notes.txt", data, want)
	}
}

func TestContentOutweighsTheExtension(t *testing.T) {
	for _, name := range []string{"", "a.txt", "a.md", "a.PDF"} {
		expectText(t, name, "<!-- saved -->\n<!DOCTYPE html><p>One", "One")
		expectText(t, name, inUTF16("<html><p>One"), "One")
		expectText(t, name, string(documenttest.DOCX(t, wordParagraph("", "One"))), "One")
	}
	expectText(t, "A.MD", "*One*", "One")
	expectText(t, "A.txt", "*One*", "*One*")
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	whole := string(documenttest.DOCX(t, wordParagraph("", "One")))
	for _, test := range [][3]string{
		{"a.txt", "\x89PNG\r\n", "PNG"},
		{"a.txt", "\x7fELF\x02\x01\x01\x00\x00\x00\x03>", "binary"},
		{"a.txt", "\xcf\xf0\xe8\xe2\xe5\xf2, \xec\xe8\xf0", "not text in UTF-8"},
		{"a.txt", inUTF16("No mark here")[2:], "not text in UTF-8"},
		{"a.docx", "\xd0\xcf\x11\xe0\xa1\xb1", "encrypted"},
		{"a.pdf", "Not found", "does not start as a PDF"},
		{"a.docx", "", "does not start as a DOCX"},
		{"a.docx", whole[:len(whole)/2], "archive is damaged"},
		{"a.xlsx", string(documenttest.Zip(t, "xl/workbook.xml", "<workbook/>")), "not a Word document"},
		{"a.docx", string(documenttest.DOCX(t, "<w:p>")), "word/document.xml"},
		{"a.docx", string(documenttest.DOCX(t, strings.Repeat("<w:sdt>", 1e4))), "nested"},
		{"a.docx", string(documenttest.DOCX(t, strings.Repeat(" ", maxTextBytes))), "unpacks"},
		{"a.docx", string(documenttest.DOCX(t, "<w:p><w:r><w:drawing><a:blip/></w:drawing></w:r></w:p>")), "no text layer"},
		{"a.docx", string(documenttest.DOCX(t, "<w:altChunk/>")), "embeds"},
		{"a.html", strings.Repeat("<div>", 1e4), "nested"},
	} {
		expectRefusal(t, test[0], test[1], test[2])
	}
}

func TestHTML(t *testing.T) {
	for data, want := range map[string]string{
		"<title>T</title><style>p{}</style><nav>Home</nav><p>a &amp;\n b&nbsp;<b>c</b>d<script>x</script><p hidden>h<p style='display: none'>h": "# T\n\na & b cd",
		"<title>T</title><h1>A<br>B</h1><h3><a></a></h3>x<br>y<br><br>z<img alt=pic>":                                                           "# A B\n\nx\ny\n\nz pic",
		"x<ul><li>a<ol start=3><li>b<li>c</ol><li></li><li>d</ul>y":                                                                             "x\n\n- a\n  3. b\n  4. c\n- d\n\ny",
		"<ul><li><p>a<p>b<li><p>c</ul>": "- a\n\nb\n\n- c",
		"<table><caption>C</caption><tr><th>a<th>b<tr><td><td><tr><td><p>1<p>2<td></table>z":    "C\n| a | b |\n| 1 2 | |\n\nz",
		"<table><tr><td><h2>A</h2>b<td>c</table>":                                               "## A\n\nb\n\nc",
		"<pre>\n# a\n  b\n```\n</pre>10<sup>3</sup> 1<sup>st</sup>":                             "```\n# a\n  b\n ```\n```\n\n10^3 1st",
		"<meta charset=windows-1251><p>\xec\xe8\xf0":                                            "мир",
		"<meta http-equiv=Content-Type content='text/html; charset=Shift_JIS'>\x93\xfa\x96\x7b": "日本",
		"<meta charset=iso-8859-1>café":                                                         "café",
		"<script src='a'/><p>a&#0;&#1;":                                                         "a\ufffd",
	} {
		expectText(t, "page.html", data, want)
	}
}

func TestMarkdown(t *testing.T) {
	deep := strings.Repeat(">", 1e5) + " a"
	for data, want := range map[string]string{
		"Title\n=====\nSome *wrapped*\r\n[text](http://x) &copy;<!-- c -->\n## B ##": "# Title\n\nSome wrapped text ©\n\n## B",
		"---\ntitle: A\n---\nb":                  "title: A\n\nb",
		"* a\n* [x] b\n\n~~~go\n# c\n~~~":        "- a\n- [x] b\n\n```\n# c\n```",
		"a|b\n-|-\n1|2":                          "| a | b |\n| 1 | 2 |",
		"Put <name> in <script>, <b>now</b>.":    "Put <name> in <script>, now.",
		"Yes[^1].\n\n[^1]: Sometimes\n[^2]: No.": "Yes[^1].\n\n[^1]: Sometimes\n\n[^2]: No.",
		deep:                                     deep,
	} {
		expectText(t, "page.md", data, want)
	}
}

func wordRun(text string) string { return "<w:r><w:t>" + text + "</w:t></w:r>" }

func wordParagraph(properties, text string) string {
	return "<w:p><w:pPr>" + properties + "</w:pPr>" + wordRun(text) + "</w:p>"
}

var wordBodies = map[string]string{
	wordParagraph(`<w:pStyle w:val="Eigen"/>`, "A") + wordParagraph(`<w:pStyle w:val="Heading3"/>`, "B") + wordParagraph(`<w:pStyle w:val="TOC1"/>`, "A 1") +
		wordParagraph(`<w:pStyle w:val="Loop"/>`, "c") + wordParagraph("", ""): "## A\n\n### B\n\nc",
	wordParagraph(`<w:numPr><w:numId w:val="1"/></w:numPr>`, "a") + wordParagraph(`<w:numPr><w:ilvl w:val="1"/><w:numId w:val="1"/></w:numPr>`, "b") +
		wordParagraph(`<w:numPr><w:numId w:val="0"/></w:numPr>`, "c"): "- a\n\n  - b\n\nc",
	"<w:p>" + wordRun("In ") + "<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>" + wordRun("14") + "</w:ins><w:moveFrom>" + wordRun("x") +
		"</w:moveFrom><w:r><w:tab/><w:instrText>REF</w:instrText></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>x</w:t></w:r>" + wordRun("days") + "</w:p>": "In 14 days",
	wordParagraph("<w:rPr><w:del/></w:rPr>", "to") + wordParagraph("", "gether"): "together",
	"<w:tbl><w:tr><w:tc>" + wordParagraph("", "a") + wordParagraph("", "b") + "</w:tc><w:sdt><w:sdtContent><w:tc>" + wordParagraph("", "c") +
		"</w:tc></w:sdtContent></w:sdt></w:tr><w:tr><w:trPr><w:del/></w:trPr><w:tc>" + wordParagraph("", "x") + "</w:tc></w:tr></w:tbl>" + wordParagraph("", "d"): "| a b | c |\n\nd",
	"<w:p>" + wordRun("a") + `<w:r><w:footnoteReference w:id="2"/></w:r>` + wordRun(".") + "</w:p>" + wordParagraph("", "b"): "a.\n\nNote\n\nb",
	"<w:p><w:r><mc:AlternateContent><mc:Choice><w:txbxContent>" + wordParagraph("", "Box") + "</w:txbxContent></mc:Choice><mc:Fallback><w:txbxContent>" +
		wordParagraph("", "Box") + "</w:txbxContent></mc:Fallback></mc:AlternateContent></w:r>" + wordRun("a") + "</w:p>": "a\n\nBox",
}

var wordParts = []string{
	"word/styles.xml", inUTF16(`<?xml version="1.0" encoding="UTF-16"?><w:styles><w:style w:styleId="berschrift2"><w:name w:val="heading 2"/></w:style>
		<w:style w:styleId="Eigen"><w:basedOn w:val="berschrift2"/></w:style><w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style></w:styles>`),
	"word/_rels/document.xml.rels", `<Relationships><Relationship Type="x/footnotes" Target="/notes.xml"/></Relationships>`,
	"notes.xml", `<w:footnotes><w:footnote w:id="2"><w:p><w:r><w:t>Note</w:t><w:footnoteReference w:id="2"/></w:r></w:p></w:footnote></w:footnotes>`,
}

func TestDOCX(t *testing.T) {
	for body, want := range wordBodies {
		expectText(t, "letter.docx", string(documenttest.DOCX(t, body, wordParts...)), want)
	}
}

func TestTheCacheKeepsWhatWasUsedLast(t *testing.T) {
	c, reads := cache{limit: 2 * cacheEntry{text: "a"}.size()}, ""
	for _, data := range strings.Split("abacab", "") {
		if got, _ := c.get([]byte(data), "", func() (string, error) { reads += data; return data, nil }); got != data {
			t.Errorf("%q gives %q", data, got)
		}
	}
	if reads != "abcb" {
		t.Errorf("these were read: %s", reads)
	}
}

// checkSteady goes past the cache, and the recovery from panics.
func checkSteady(t *testing.T, data []byte, extension string) {
	text, err := read(data, extension)
	again, errAgain := read(data, extension)
	if text != again || (err == nil) != (errAgain == nil) || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		t.Fatalf("%q gives %q, %v and then %q, %v", data, text, err, again, errAgain)
	}
}

func FuzzMarkup(f *testing.F) {
	f.Add([]byte("# a\n\n* b|c\n<table><tr><td><ol><li><pre>x\xe9</table><meta charset=gbk>[^1]: <x>"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, extension := range []string{".txt", ".md", ".html"} {
			checkSteady(t, data, extension)
		}
	})
}

func FuzzDOCX(f *testing.F) {
	for body := range wordBodies {
		f.Add(body, wordParts[5])
	}
	f.Fuzz(func(t *testing.T, body, notes string) {
		checkSteady(t, documenttest.DOCX(t, body, append(wordParts[:5:5], notes)...), ".docx")
	})
}
