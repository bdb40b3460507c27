package document

import (
	"cmp"
	"strconv"
	"strings"
)

// paragraphFormat is what a paragraph or a style says of its part in a document. What is empty is inherited.
type paragraphFormat struct {
	style, outlineLevel, list, listLevel string
	// inContents marks an entry of a table of contents, whose page number any edit may change.
	inContents bool
}

func formatOf(properties *element) paragraphFormat {
	numbering := properties.child("numPr")
	return paragraphFormat{style: properties.value("pStyle"), outlineLevel: properties.value("outlineLvl"),
		list: numbering.value("numId"), listLevel: numbering.value("ilvl")}
}

func styleOf(style *element) paragraphFormat {
	f, named := formatOf(style.child("pPr")), builtInStyle(cmp.Or(style.value("name"), style.attribute("styleId")))
	f.style, f.outlineLevel, f.inContents = style.value("basedOn"), cmp.Or(f.outlineLevel, named.outlineLevel), named.inContents
	if strings.EqualFold(style.value("name"), "subtitle") {
		f.style = ""
	}
	return f
}

// builtInStyle goes by a style's name, which is English whatever the language of its id.
func builtInStyle(name string) (f paragraphFormat) {
	name = strings.ReplaceAll(strings.ToLower(name), " ", "")
	switch family := strings.TrimRight(name, "123456789"); {
	case name == "title":
		f.outlineLevel = "0"
	case len(name) != len(family)+1:
	case family == "heading":
		f.outlineLevel = strconv.Itoa(int(name[len(family)] - '1'))
	case family == "toc":
		f.inContents = true
	}
	return f
}

func (f paragraphFormat) inheriting(styles map[string]paragraphFormat) paragraphFormat {
	const longestChain, longestName = 16, 16
	for i := 0; i < longestChain && f.style != ""; i++ {
		base, defined := styles[f.style]
		if !defined && len(f.style) <= longestName {
			base = builtInStyle(f.style)
		}
		f = paragraphFormat{base.style, cmp.Or(f.outlineLevel, base.outlineLevel), cmp.Or(f.list, base.list),
			cmp.Or(f.listLevel, base.listLevel), f.inContents || base.inContents}
	}
	return f
}

// headingLevel is 0 for body text, whose outline level is 9 or none.
func (f paragraphFormat) headingLevel() int {
	if len(f.outlineLevel) != 1 || f.outlineLevel < "0" || f.outlineLevel > "8" {
		return 0
	}
	return int(f.outlineLevel[0]-'0') + 1
}

// marker has no automatic number, with which a new item would change all those after it.
func (f paragraphFormat) marker() string {
	if f.list == "" || f.list == "0" {
		return ""
	}
	depth := 0
	if len(f.listLevel) == 1 {
		depth, _ = strconv.Atoi(f.listLevel)
	}
	return itemMarker(depth, "-")
}
