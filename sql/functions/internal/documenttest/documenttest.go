package documenttest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"
)

var vocabulary = strings.Fields(`a an the of to in for with by on refund policy customer receipt within days order goods
	returned payment manager approval employee travel expenses must may be is are not reimbursed before after written notice
	international responsibilities agreement supplier delivery invoice department`)

// Sentence makes one up.
func Sentence(random *rand.Rand) string {
	words := []string{"Clause", fmt.Sprint(random.IntN(1e6))}
	for range 3 + random.IntN(15) {
		words = append(words, vocabulary[random.IntN(len(vocabulary))])
	}
	return strings.Join(words, " ") + "."
}

// Paragraph makes up one of at most so many sentences.
func Paragraph(random *rand.Rand, most int) string {
	sentences := make([]string, 1+random.IntN(most))
	for i := range sentences {
		sentences[i] = Sentence(random)
	}
	return strings.Join(sentences, " ")
}

// Zip archives names, each followed by its content.
func Zip(tb testing.TB, namesAndContents ...string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i := 0; i < len(namesAndContents); i += 2 {
		part, err := archive.Create(namesAndContents[i])
		if err == nil {
			_, err = part.Write([]byte(namesAndContents[i+1]))
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

// DOCX has this XML for its body, and further parts as Zip takes them.
func DOCX(tb testing.TB, body string, parts ...string) []byte {
	const start = `<?xml version="1.0" encoding="UTF-8"?><w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">`
	return Zip(tb, append([]string{"word/document.xml", start + "<w:body>" + body + "</w:body></w:document>"}, parts...)...)
}

// PDF has the pages that draw fills, starting on the first in Helvetica of 11 points.
func PDF(tb testing.TB, draw func(*fpdf.Fpdf)) []byte {
	pdf := fpdf.New("P", "pt", "A4", "")
	pdf.SetMargins(72, 72, 72)
	pdf.SetAutoPageBreak(true, 72)
	pdf.SetFont("Helvetica", "", 11)
	pdf.AddPage()
	draw(pdf)
	var file bytes.Buffer
	if err := pdf.Output(&file); err != nil {
		tb.Fatal(err)
	}
	return file.Bytes()
}

// Flow sets paragraphs under a running header and over page numbers. One that starts with "# " is a heading.
func Flow(pdf *fpdf.Fpdf, justified bool, paragraphs []string) {
	const width, bottom = 450, 756
	pdf.SetFooterFunc(func() {
		pdf.SetFont("Helvetica", "", 9)
		pdf.Text(72, 40, "Staff handbook")
		pdf.Text(280, 810, fmt.Sprint("Page ", pdf.PageNo()))
	})
	for _, paragraph := range paragraphs {
		title, isHeading := strings.CutPrefix(paragraph, "# ")
		if pdf.SetFontSize(11); isHeading {
			pdf.SetFontSize(18)
		}
		lines := pdf.SplitText(title, width)
		for i, line := range lines {
			if pdf.GetY() > bottom {
				pdf.AddPage()
			}
			stretch := 0.0
			if justified && i < len(lines)-1 {
				stretch = (width - pdf.GetStringWidth(line)) / float64(strings.Count(line, " "))
			}
			pdf.SetWordSpacing(stretch)
			pdf.Text(72, pdf.GetY(), line)
			pdf.SetWordSpacing(0)
			pdf.Ln(14)
		}
		pdf.Ln(8)
	}
}
