package document

import (
	"math/rand/v2"
	"strings"
	"testing"

	"codeberg.org/go-pdf/fpdf"

	"github.com/freshet-db/freshet/sql/functions/internal/documenttest"
)

func TestUnreadablePDFs(t *testing.T) {
	expectRefusal(t, "a.pdf", "%PDF-1.7\nnonsense", "damaged")
	expectRefusal(t, "a.pdf", string(documenttest.PDF(t, func(pdf *fpdf.Fpdf) { pdf.Rect(9, 9, 99, 99, "F") })), "no text layer")
	protected := func(password string) string {
		return string(documenttest.PDF(t, func(pdf *fpdf.Fpdf) {
			pdf.SetProtection(fpdf.CnProtectPrint, password, "owner")
			pdf.Text(72, 72, "Secret")
		}))
	}
	expectRefusal(t, "a.pdf", protected("user"), "encrypted")
	expectText(t, "a.bin", protected(""), "Secret")
}

func TestPDFLinesBecomeParagraphs(t *testing.T) {
	file := documenttest.PDF(t, func(pdf *fpdf.Fpdf) {
		column := func(font string, size, x, y float64, lines ...string) {
			pdf.SetFont("Courier", font, size)
			for i, text := range lines {
				pdf.Text(x, y+float64(i)*1.25*size, text)
			}
		}
		column("", 18, 72, 72, "Returns and", "refunds")
		column("", 10, 72, 130, "A well-known rule is that the cus-", "tomer is right, and it is a well-", "known one. It goes on in the other")
		column("", 10, 320, 130, "column, where it ends at a margin.", "  An indent starts a new paragraph", "that goes over the page with reim-")
		column("", 8, 72, 700, "1 A footnote.")
		column("", 10, 290, 800, "1")
		pdf.AddPage()
		column("", 10, 72, 72, "bursement.", "\x95 One", "\x95 Two")
		column("B", 10, 72, 130, "Exceptions")
		pdf.TransformBegin()
		pdf.TransformRotate(90, 300, 600)
		column("", 10, 300, 600, "This text is turned on its side and", "- as it is - wrapped all the same.")
		pdf.TransformEnd()
		column("", 10, 290, 800, "2")
	})
	expectText(t, "a.pdf", string(file), "# Returns and refunds\n\n"+
		"A well-known rule is that the customer is right, and it is a well-known one. It goes on in the other column, where it ends at a margin.\n\n"+
		"An indent starts a new paragraph that goes over the page with reimbursement.\n\n- One\n\n- Two\n\n#### Exceptions\n\n"+
		"This text is turned on its side and - as it is - wrapped all the same.\n\n1 A footnote.")
}

func TestPDFTextDoesNotDependOnWherePagesBreak(t *testing.T) {
	random, paragraphs := rand.New(rand.NewPCG(1, 2)), []string{"# Travel"}
	for range 120 {
		paragraphs = append(paragraphs, documenttest.Paragraph(random, 7))
	}
	// Only a paragraph whose last line is full may run on into the next.
	for justified, percent := range map[bool]int{false: 85, true: 98} {
		var first string
		for shift := range 8 {
			text, err := Text(documenttest.PDF(t, func(pdf *fpdf.Fpdf) {
				pdf.Ln(float64(shift) * 31)
				documenttest.Flow(pdf, justified, paragraphs)
			}), "a.pdf")
			if shift == 0 {
				first = text
			}
			if err != nil || text != first || strings.ReplaceAll(text, "\n\n", " ") != strings.Join(paragraphs, " ") {
				t.Fatalf("justified %t and shifted by %d, the text is %q, %v", justified, shift, text, err)
			}
		}
		if count := strings.Count(first, "\n\n") + 1; count > len(paragraphs) || count*100 < len(paragraphs)*percent {
			t.Errorf("justified %t, %d paragraphs become %d", justified, len(paragraphs), count)
		}
	}
}

// FuzzLayout takes each line of its input for a word, whose first four bytes place it.
func FuzzLayout(f *testing.F) {
	f.Add("\x01\x40\x10\x09long-\n\x01\x35\x10\x09er.\n\x01\x01\x10\x091\n\x02\x01\x10\x09•\n\x0b\x50\x10\x19A . . . . . 2")
	f.Fuzz(func(t *testing.T, input string) {
		layOut := func() string {
			pages := make([][]line, 12)
			for word := range strings.Lines(input) {
				if len(word) > 4 && strings.TrimSpace(word[4:]) != "" {
					page, left := int(word[0])%len(pages), float64(word[2])
					pages[page] = append(pages[page], line{text: strings.ToValidUTF8(strings.TrimSpace(word[4:]), "?"), page: page,
						baseline: float64(word[1]), left: left, right: left + 30*float64(len(word)), size: 1 + float64(word[3]%32), bold: word[3] > 127})
				}
			}
			for i := range pages {
				pages[i] = linesOf(pages[i])
			}
			return textOfPages(pages)
		}
		if first, second := layOut(), layOut(); first != second {
			t.Fatalf("%q gives %q and then %q", input, first, second)
		}
	})
}
