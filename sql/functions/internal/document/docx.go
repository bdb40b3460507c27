package document

import (
	"cmp"
)

func readDOCX(data []byte) (string, error) {
	p, err := openPackage(data)
	if err != nil {
		return "", err
	}
	main := p.related("", "officeDocument", "word/document.xml")
	body := p.part(main).child("body")
	if body == nil && p.err == nil {
		return "", unsupported("a ZIP archive that is not a Word document")
	}
	r := docxReader{styles: map[string]paragraphFormat{}, notes: map[[2]string]*element{}}
	for _, style := range p.part(p.related(main, "styles", "styles.xml")).all() {
		r.styles[style.attribute("styleId")] = styleOf(style)
	}
	for _, kind := range []string{"footnote", "endnote"} {
		for _, note := range p.part(p.related(main, kind+"s", kind+"s.xml")).all() {
			r.notes[[2]string{kind + "Reference", note.attribute("id")}] = note
		}
	}
	if p.err != nil {
		return "", p.err
	}
	r.content(body)
	switch r.writeAsides(); {
	case r.importsContent:
		return "", &Unreadable{"it embeds content that Word has yet to convert", "Open it in Word and save it again."}
	case len(r.out) == 0 && r.hasPictures:
		return "", errNoText
	}
	return r.String(), nil
}

// docxReader gives a document as it is with its tracked changes accepted.
type docxReader struct {
	writer
	styles map[string]paragraphFormat
	// notes are known by the name and the id of a reference to them.
	notes map[[2]string]*element
	// asides are the notes and text boxes that are to follow the current paragraph or table.
	asides                      []*element
	inAside                     bool
	hasPictures, importsContent bool
}

func (r *docxReader) content(parent *element) {
	for _, e := range parent.all() {
		switch e.name {
		case "t":
			r.text(string(e.text))
		case "tab", "ptab":
			r.separate(wordGap)
		case "br", "cr":
			r.separate(lineGap)
		case "noBreakHyphen":
			r.text("-")
		case "r":
			if hidden := e.child("rPr").child("vanish"); hidden == nil || isOff(hidden.attribute("val")) {
				r.content(e)
			}
		case "p":
			r.paragraph(e)
		case "tbl":
			r.block(paragraphGap, "", func() { r.content(e) })
			r.writeAsides()
		case "tr":
			if cells := cellsOf(e); e.child("trPr").child("del") == nil {
				r.row(len(cells), func(i int) { r.content(cells[i]) })
			}
		case "footnoteReference", "endnoteReference":
			key := [2]string{e.name, e.attribute("id")}
			r.asides = append(r.asides, r.notes[key])
			delete(r.notes, key)
		case "txbxContent":
			r.asides = append(r.asides, e)
		case "AlternateContent":
			r.content(cmp.Or(e.child("Choice"), e.child("Fallback")))
		case "altChunk":
			r.importsContent = true
		case "blip", "imagedata":
			r.hasPictures = true
		case "del", "moveFrom", "pPr", "rPr", "sdtPr", "rt":
		default:
			r.content(e)
		}
	}
}

func isOff(value string) bool { return value == "0" || value == "false" || value == "off" }

func cellsOf(parent *element) (cells []*element) {
	for _, e := range parent.all() {
		if e.name == "tc" {
			cells = append(cells, e)
		} else {
			cells = append(cells, cellsOf(e)...)
		}
	}
	return cells
}

func (r *docxReader) paragraph(p *element) {
	properties, content := p.child("pPr"), func() { r.content(p) }
	switch format, mark := formatOf(properties).inheriting(r.styles), properties.child("rPr"); {
	case format.inContents:
	case mark.child("del") != nil || mark.child("moveFrom") != nil:
		// Its end is deleted, so what is left of it runs on into the next.
		content()
		return
	case format.headingLevel() > 0:
		r.heading(format.headingLevel(), content)
	default:
		if r.pending == paragraphGap || len(r.out) == 0 {
			r.mark(format.marker())
		}
		content()
		r.mark("")
		r.separate(paragraphGap)
	}
	r.writeAsides()
}

func (r *docxReader) writeAsides() {
	if r.oneLine > 0 || r.inAside {
		return
	}
	r.inAside = true
	for i := 0; i < len(r.asides); i++ {
		r.content(r.asides[i])
	}
	r.asides, r.inAside = nil, false
}
