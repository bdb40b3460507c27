package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"fmt"
	"html"
	"io"
	"strings"
	"testing"
)

// book is a workbook whose sheets are Hidden, Empty and Data.
type book struct{ properties, format, texts, rows string }

func (b book) bytes() []byte {
	const relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	const main = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="` + relationships + `">`
	const list = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	sheet := func(rows string) string {
		return "<worksheet" + main + "<sheetData>" + rows + "</sheetData></worksheet>"
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, part := range [][2]string{
		{"_rels/.rels", list + `<Relationship Id="w" Type="` + relationships + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/_rels/workbook.xml.rels", list + `<Relationship Id="a" Target="worksheets/sheet1.xml"/><Relationship Id="b" Target="worksheets/sheet2.xml"/>` +
			`<Relationship Id="c" Target="/xl/worksheets/sheet3.xml"/></Relationships>`},
		{"xl/workbook.xml", "<workbook" + main + "<workbookPr " + b.properties + `/><sheets><sheet name="Hidden" sheetId="1" state="hidden" r:id="a"/>` +
			`<sheet name="Empty" sheetId="2" r:id="b"/><sheet name="Data" sheetId="3" r:id="c"/></sheets></workbook>`},
		{"xl/styles.xml", "<styleSheet" + main + `<numFmts><numFmt numFmtId="164" formatCode="` + html.EscapeString(b.format) + `"/></numFmts>` +
			`<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>`},
		{"xl/sharedStrings.xml", "<sst" + main + b.texts + "</sst>"},
		{"xl/worksheets/sheet1.xml", sheet("<row><c><v>7</v></c></row>")},
		{"xl/worksheets/sheet2.xml", sheet(`<row><c s="1"/></row>`)},
		{"xl/worksheets/sheet3.xml", sheet(b.rows)},
	} {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: part[0]})
		_, _ = io.WriteString(w, part[1])
	}
	archive.Close()
	return out.Bytes()
}

func convert(content []byte, sheet string) (string, error) {
	var out strings.Builder
	err := ToCSV(&out, bytes.NewReader(content), int64(len(content)), Options{Sheet: sheet})
	return out.String(), err
}

func expect(t *testing.T, b book, sheet, want string) {
	t.Helper()
	if got, err := convert(b.bytes(), sheet); err != nil || got != want {
		t.Errorf("%+v: got %q, %v; want %q", b, got, err, want)
	}
}

func TestNumbersMeanWhatTheirFormatsSay(t *testing.T) {
	for _, c := range [][3]string{
		{"General", "1.1000000000000001", "1.1"}, {"0.00", "0.33333333333333331", "0.3333333333333333"}, {"0%", "0.255", "0.255"},
		{"General", "0.30000000000000004", "0.3"}, {"General", "-1234.5599999999997", "-1234.56"}, {"0.0", "1234567890123.45", "1234567890123.45"},
		{"General", "9007199254740993", "9007199254740993"}, {"0.00E+00", "1.5E-5", "0.000015"}, {"General", "1E+30", "1e+30"},
		{`#,##0.00 "days";[Red](#,##0.00)`, "-1234.5", "-1234.5"}, {`[$€-407] #,##0.00`, "12", "12"}, {`0.0\ \m`, "2", "2"},
		{`_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`, "3", "3"}, {"#,##0.00 €", "4", "4"}, {"#,##0.00 USD", "5", "5"},
		{"00000", "501", "00501"}, {`00000\-0000`, "5011234", "00501-1234"}, {"000", "12345", "12345"}, {"000", "1.5", "1.5"},
		{"dd/mm/yyyy", "45720", "2025-03-04"}, {"mmm-yy", "45720.5", "2025-03-04 12:00:00"}, {"[$-409]mmmm d, yyyy;@", "59", "1900-02-28"},
		{"yyyy-mm-dd", "61", "1900-03-01"}, {"m/d/yy h:mm", "45720", "2025-03-04 00:00:00"}, {"yyyy-mm-dd", "1E+9", "1000000000"},
		{"yyyy-mm-dd hh:mm:ss", "45720.999999999", "2025-03-05 00:00:00"}, {"h:mm AM/PM", "0.75", "18:00:00"},
		{"mm:ss.0", "1.7361111111111112E-5", "00:00:01.5"}, {"[h]:mm", "1.5", "36:00:00"}, {"h:mm", "45720.25", "2025-03-04 06:00:00"},
	} {
		expect(t, book{format: c[0], rows: `<row><c s="1"><v>` + c[1] + "</v></c></row>"}, "", c[2]+"\n")
	}
	expect(t, book{properties: `date1904="1"`, rows: `<row><c s="2"><v>44258</v></c></row>`}, "", "2025-03-04\n")
}

var mixed = book{
	format: "0000", texts: `<si><t>007</t></si><si><r><t>a,</t></r><r><t>"b"</t></r></si>`,
	rows: `<row r="2"><c r="B2" t="s" s="2"><v>0</v></c><c r="D2" t="s"><v>1</v></c><c r="Z2" s="1"/></row>` +
		`<row r="4"><c r="B4" t="b"><v>1</v></c><c t="b"><v>0</v></c></row>` +
		`<row><c r="B5" s="1"><f>1+1</f><v>2</v></c><c t="str"><f>""</f><v></v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c></row>` +
		`<row><c r="C6" t="inlineStr"><is><t>1.50</t></is></c></row><row r="9"><c s="1"/></row>`,
}

func TestRowsKeepTheirNumbersAndColumnsTheirPlaces(t *testing.T) {
	expect(t, mixed, "", ",,\n007,,\"a,\"\"b\"\"\"\n,,\ntrue,false,\n0002,,#DIV/0!\n,1.50,\n")
	expect(t, mixed, "hidden", "7\n")
	expect(t, mixed, "Empty", "")
}

func TestNumbersTypedAsTextNeedTheirDecimalMarkOnlyInDoubt(t *testing.T) {
	b := book{texts: "<si><t>12,5</t></si><si><t>1.234 €</t></si>", rows: `<row><c t="s"><v>0</v></c></row><row><c><v>1.234</v></c></row>`}
	expect(t, b, "", "\"12,5\"\n1.234\n")
	b.rows += `<row><c t="s"><v>1</v></c></row>`
	content := b.bytes()
	if _, err := convert(content, ""); !strings.Contains(fmt.Sprint(err), "set the option decimal") {
		t.Errorf("got %v", err)
	}
	var out strings.Builder
	err := ToCSV(&out, bytes.NewReader(content), int64(len(content)), Options{Decimal: ","})
	if err != nil || out.String() != "\"12,5\"\n\"1,234\"\n1.234 €\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestRefusals(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, _ = archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", UncompressedSize64: 1 << 40})
	archive.Close()
	for want, content := range map[string][]byte{
		"not an XLSX workbook":         mixed.bytes()[:900],
		"has a password":               []byte(compoundSignature + "...."),
		"over the limit of 1024 MiB":   bomb.Bytes(),
		"checksum":                     bytes.Replace(mixed.bytes(), []byte("007"), []byte("008"), 1),
		"cell B1 of the sheet":         book{rows: "<row><c/><c><f>1+1</f><v/></c></row>"}.bytes(),
		"XML syntax error":             book{rows: "<row><c><v>1</v></c></row><row><c><v>2</c></row>"}.bytes(),
		"after row 2 is out of place":  book{rows: `<row r="2"/><row r="1"/>`}.bytes(),
		"cell of row 1 is out of":      book{rows: `<row><c r="B1"/><c r="A1"/></row>`}.bytes(),
		"shared text number 3 is miss": book{rows: `<row><c t="s"><v>3</v></c></row>`}.bytes(),
	} {
		if _, err := convert(content, ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := convert(mixed.bytes(), "Other"); !strings.Contains(fmt.Sprint(err), `its sheets are "Hidden", "Empty", "Data"`) {
		t.Errorf("got %v", err)
	}
}

// shortBuffer fails as a source's limit on decompressed size does.
type shortBuffer struct{ bytes.Buffer }

func (b *shortBuffer) Write(p []byte) (int, error) {
	if b.Len() > 1<<20 {
		return 0, io.ErrShortWrite
	}
	return b.Buffer.Write(p)
}

// FuzzToCSV changes the parts inside the archive, whose checksums would stop all else, and then one byte of it.
func FuzzToCSV(f *testing.F) {
	f.Add("", mixed.format, mixed.texts, mixed.rows, uint(0), byte(0))
	f.Add(`date1904="1"`, "[h]:mm;d", "", `<row><c s="1"><v>1.5</v></c><c s="2"><v>3</v></c></row>`, uint(3000), byte(0))
	f.Fuzz(func(t *testing.T, properties, format, texts, rows string, at uint, flip byte) {
		content := book{properties, format, texts, rows}.bytes()
		content[at%uint(len(content))] ^= flip
		var out shortBuffer
		if ToCSV(&out, bytes.NewReader(content), int64(len(content)), Options{}) != nil {
			return
		}
		if _, err := csv.NewReader(&out).ReadAll(); err != nil {
			t.Fatalf("the output is not CSV of one width: %v", err)
		}
	})
}
