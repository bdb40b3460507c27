package document

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// element is a node of an XML part, known by its local name. Its methods take nil for one that is empty.
type element struct {
	name       string
	attributes []xml.Attr
	children   []*element
	text       []byte
}

func (e *element) all() []*element {
	if e == nil {
		return nil
	}
	return e.children
}

func (e *element) child(name string) *element {
	for _, child := range e.all() {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (e *element) attribute(name string) string {
	if e == nil {
		return ""
	}
	for _, a := range e.attributes {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// value is that of a property.
func (e *element) value(property string) string { return e.child(property).attribute("val") }

// officePackage is a ZIP archive of XML parts. Its first error stays, and after it every part is empty.
type officePackage struct {
	files map[string]*zip.File
	// bytes and elements count what has been unpacked.
	bytes    uint64
	elements int
	err      error
}

func openPackage(data []byte) (*officePackage, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged("its ZIP archive is damaged")
	}
	p := &officePackage{files: map[string]*zip.File{}}
	for _, file := range archive.File {
		p.files[partKey(file.Name)] = file
	}
	return p, nil
}

func partKey(name string) string {
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

// related names the part of a kind that another refers to, or else gives its usual name.
func (p *officePackage) related(from, kind, usual string) string {
	folder, file := path.Split(from)
	for _, relationship := range p.part(folder + "_rels/" + file + ".rels").all() {
		switch target := relationship.attribute("Target"); {
		case path.Base(relationship.attribute("Type")) != kind:
		case path.IsAbs(target):
			return target
		default:
			return folder + target
		}
	}
	return folder + usual
}

// part returns the root element of a part, or nil.
func (p *officePackage) part(name string) *element {
	file := p.files[partKey(name)]
	if file == nil || p.err != nil {
		return nil
	}
	const encryptedFlag = 1
	var root *element
	// The archive's reader fails on more bytes than a file declares.
	switch p.bytes += min(file.UncompressedSize64, maxTextBytes+1); {
	case file.Flags&encryptedFlag != 0:
		p.err = errEncrypted
	case p.bytes > maxTextBytes:
		p.err = tooLarge("it unpacks to more than %d MiB of markup", maxTextBytes>>20)
	default:
		root, p.err = p.parse(file)
	}
	return root
}

func (p *officePackage) parse(file *zip.File) (*element, error) {
	const maxDepth = 256
	errDamaged := damaged("its part %q is damaged", file.Name)
	content, err := file.Open()
	if err != nil {
		return nil, errDamaged
	}
	defer content.Close()
	decoder := xml.NewDecoder(transform.NewReader(content, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	// A part is in UTF-8, or in UTF-16 with a byte order mark.
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	open := []*element{{}}
	for {
		token, err := decoder.Token()
		parent := open[len(open)-1]
		switch {
		case errors.Is(err, io.EOF) && len(parent.children) > 0:
			return parent.children[0], nil
		case err != nil:
			return nil, errDamaged
		}
		switch token := token.(type) {
		case xml.StartElement:
			if p.elements++; p.elements > maxElements {
				return nil, tooLarge("it has more than %d elements", maxElements)
			}
			if len(open) > maxDepth {
				return nil, damaged("its elements are nested too deeply")
			}
			child := &element{name: token.Name.Local, attributes: token.Attr}
			parent.children, open = append(parent.children, child), append(open, child)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if parent.name == "t" {
				parent.text = append(parent.text, token...)
			}
		}
	}
}
