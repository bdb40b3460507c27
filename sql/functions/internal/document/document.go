package document

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strings"
)

const (
	maxFileBytes = 256 << 20
	// maxTextBytes bounds the text of a PDF, and markup that is parsed into a tree.
	maxTextBytes = 64 << 20
	maxElements  = 2_000_000
)

// Unreadable is the error for a document that is at fault itself.
type Unreadable struct{ Reason, Hint string }

func (u *Unreadable) Error() string { return u.Reason }

const convertHint = "Save it as PDF, DOCX, HTML, Markdown or plain text, or leave it out of the query."

func damaged(format string, args ...any) error {
	return &Unreadable{fmt.Sprintf(format, args...), "Check that the file is whole, or save it again from the program that made it."}
}

func tooLarge(format string, args ...any) error {
	return &Unreadable{fmt.Sprintf(format, args...), "Divide it into smaller documents."}
}

func unsupported(kind string) error { return &Unreadable{"it is " + kind, convertHint} }

var (
	errEncrypted = &Unreadable{"it is encrypted", "Save a copy that opens without a password."}
	errNoText    = &Unreadable{"it has no text layer", "If it is a scan, add one with an OCR program."}
)

// Text returns the text of a file. Its kind is told by its content, or failing that by the extension of its name.
func Text(data []byte, name string) (text string, err error) {
	if len(data) > maxFileBytes {
		return "", tooLarge("it is larger than %d MiB", maxFileBytes>>20)
	}
	extension := strings.ToLower(path.Ext(name))
	return recent.get(data, extension, func() (text string, err error) {
		defer func() {
			if recover() != nil {
				text, err = "", damaged("its structure is not understood")
			}
		}()
		return read(data, extension)
	})
}

// otherKinds are known by how they start.
var otherKinds = []struct{ start, kind string }{
	{"\x89PNG", "a PNG image"},
	{"\xff\xd8\xff", "a JPEG image"},
	{"GIF87a", "a GIF image"},
	{"GIF89a", "a GIF image"},
	{"II*\x00", "a TIFF image"},
	{"MM\x00*", "a TIFF image"},
	{"\x1f\x8b", "compressed with gzip"},
	{`{\rtf`, "an RTF file"},
	{"%!PS", "a PostScript file"},
	{"\xd0\xcf\x11\xe0", "an encrypted Office file, or one in a format from before 2007"},
}

var htmlStart = regexp.MustCompile(`(?is)^\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body)[\s>]`)

func read(data []byte, extension string) (string, error) {
	const sniffed = 1024
	head := data[:min(len(data), sniffed)]
	switch at := bytes.Index(head, []byte("%PDF-")); {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return readDOCX(data)
	case at >= 0 && (extension == ".pdf" || len(bytes.TrimSpace(head[:at])) == 0):
		return readPDF(data)
	}
	for _, other := range otherKinds {
		if bytes.HasPrefix(head, []byte(other.start)) {
			return "", unsupported(other.kind)
		}
	}
	isHTML := htmlStart.Match(head) || extension == ".html" || extension == ".htm" || extension == ".xhtml"
	text, err := decode(data, isHTML)
	switch {
	case isHTML || htmlStart.MatchString(text[:min(len(text), sniffed)]):
		if err != nil {
			return "", err
		}
		return readHTML(text)
	case extension == ".pdf" || extension == ".docx":
		return "", damaged("it does not start as a %s file does", strings.ToUpper(extension[1:]))
	case err != nil:
		return "", err
	case extension == ".md" || extension == ".markdown" || extension == ".mdx":
		return readMarkdown(text), nil
	}
	return strings.TrimSpace(text), nil
}
