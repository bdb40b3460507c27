package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"
)

const (
	maxUnzippedBytes = 1 << 30
	// maxHeldBytes bounds the parts that Excelize keeps in memory: all but large
	// sheets and shared texts, which it unzips to temporary files.
	maxHeldBytes = 256 << 20
	spillBytes   = 16 << 20
	// maxMarkupBytes bounds a held part that is XML, which takes many times its size once parsed.
	maxMarkupBytes = 64 << 20

	sharedStringsPart = "xl/sharedstrings.xml"
	// compoundSignature begins both the older format and an encrypted workbook.
	compoundSignature = "\xd0\xcf\x11\xe0"
)

type workbook struct {
	*excelize.File
	// parts are by their names in lower case.
	parts    map[string]*zip.File
	styles   []numberFormat
	from1904 bool
	decimal  string
}

func damaged(cause error) error { return fmt.Errorf("the workbook is damaged: %w", cause) }

func tooLarge(what string, limit int) error {
	return fmt.Errorf("%s is over the limit of %d MiB: save the sheet as CSV", what, limit>>20)
}

func openWorkbook(input io.ReaderAt, size int64) (*workbook, error) {
	signature := make([]byte, len(compoundSignature))
	if _, err := input.ReadAt(signature, 0); err == nil && string(signature) == compoundSignature {
		return nil, errors.New("the workbook has a password, or is in the older .xls format: save it as .xlsx without one")
	}
	archive, err := zip.NewReader(input, size)
	if err != nil {
		return nil, fmt.Errorf("the file is not an XLSX workbook, or is cut short: %w", err)
	}
	b := &workbook{parts: map[string]*zip.File{}}
	if err := b.listParts(archive, size); err != nil {
		return nil, err
	}
	b.File, err = excelize.OpenReader(io.NewSectionReader(input, 0, size), excelize.Options{UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: spillBytes})
	if err == nil && (b.WorkBook == nil || len(b.WorkBook.Sheets.Sheet) == 0) {
		err = errors.New("it has no sheets")
	}
	if err != nil {
		if b.File != nil {
			b.Close()
		}
		return nil, damaged(err)
	}
	b.from1904 = b.WorkBook.WorkbookPr != nil && b.WorkBook.WorkbookPr.Date1904
	b.readStyles()
	return b, nil
}

// listParts applies the limits, and holds each part to its stated size and its
// checksum, which Excelize allocates by and does not check.
func (b *workbook) listParts(archive *zip.Reader, size int64) error {
	unzipped, held := uint64(0), uint64(size)
	for _, part := range archive.File {
		name, bytes := partName(part.Name), min(part.UncompressedSize64, maxUnzippedBytes+1)
		spills := bytes > spillBytes && (name == sharedStringsPart || strings.HasPrefix(name, "xl/worksheets/sheet"))
		if unzipped += bytes; !spills {
			held += bytes
		}
		switch {
		case unzipped > maxUnzippedBytes:
			return tooLarge("the unzipped workbook", maxUnzippedBytes)
		case held > maxHeldBytes:
			return tooLarge("what the workbook holds besides its cells", maxHeldBytes)
		case !spills && bytes > maxMarkupBytes && (path.Ext(name) == ".xml" || path.Ext(name) == ".rels"):
			return tooLarge("the workbook's part "+name, maxMarkupBytes)
		case b.parts[name] != nil:
			return damaged(fmt.Errorf("it has two parts named %s", name))
		}
		b.parts[name] = part
	}
	for _, part := range archive.File {
		if err := b.read(part.Name, func(r io.Reader) error { _, err := io.Copy(io.Discard, r); return err }); err != nil {
			return damaged(err)
		}
	}
	return nil
}

func partName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

func (b *workbook) read(name string, use func(io.Reader) error) error {
	part := b.parts[partName(name)]
	if part == nil {
		return damaged(fmt.Errorf("the part %s is missing", name))
	}
	r, err := part.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

func (b *workbook) newDecoder(r io.Reader) *xml.Decoder {
	d := xml.NewDecoder(r)
	d.CharsetReader = b.CharsetReader
	return d
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// related returns the name of the first part that another refers to in some way.
// The package itself is the part "".
func (b *workbook) related(from string, wanted func(relationship) bool) (string, error) {
	var list struct{ Relationship []relationship }
	directory, name := path.Split(from)
	if err := b.read(directory+"_rels/"+name+".rels", func(r io.Reader) error { return b.newDecoder(r).Decode(&list) }); err != nil {
		return "", err
	}
	for _, r := range list.Relationship {
		if target := partName(r.Target); wanted(r) && path.IsAbs(target) {
			return path.Clean(target)[1:], nil
		} else if wanted(r) {
			return path.Join(directory, target), nil
		}
	}
	return "", damaged(errors.New("a sheet is missing"))
}

// lacksString is known once rows have been read, and only of texts that are in memory.
func (b *workbook) lacksString(index int) bool {
	if part := b.parts[sharedStringsPart]; index < 0 || part != nil && part.UncompressedSize64 > spillBytes {
		return false
	}
	return b.SharedStrings == nil || index >= len(b.SharedStrings.SI)
}
