package functions

import (
	"fmt"
	"strings"
)

// term is a part of a regular expression.
type term struct {
	form  termForm
	parts []*term
	traits
	// class is what Go would write between brackets.
	class       string
	edge        edge
	least, most int
	group       int
	// behind and negated say which kind a lookaround is.
	behind, negated bool
	// automata are compiled when first needed, one for each direction.
	automata [2]*automaton
}

type termForm uint8

const (
	inSequence termForm = iota
	choice
	repeated
	oneOf
	atEdge
	lookaround
	capture
	backReference
)

const (
	unbounded    = -1
	anyCharacter = `\x{0}-\x{10ffff}`
)

// edge is a kind of place between characters.
type edge uint8

const (
	textStart edge = iota
	textEnd
	lineStart
	lineEnd
	wordEdge
	noWordEdge
	wordStart
	wordEnd
)

// traits are facts about a term. Its preference is its own, and the others hold if they do for any part.
type traits uint8

const (
	// A term prefers the longest match, the shortest, or neither.
	longer traits = 1 << iota
	shorter
	// mixed says that two parts differ in their preference.
	mixed
	// dissected says that it matters how a match is divided among the parts.
	dissected
	refersBack
	beyondGo

	preference = longer | shorter
)

// then gives the traits of two things together, of which the first has the say.
func (t traits) then(next traits) traits {
	both := t | next
	if both&preference != preference {
		return both
	}
	return both&^preference | mixed | t&preference
}

func classTerm(class string) *term { return &term{form: oneOf, class: class} }

func edgeTerm(at edge) *term {
	t := &term{form: atEdge, edge: at}
	if at >= wordStart {
		t.traits = beyondGo
	}
	return t
}

func choiceOf(branches []*term) *term {
	if len(branches) == 1 {
		return branches[0]
	}
	t := &term{form: choice, parts: branches, traits: longer}
	for _, branch := range branches {
		t.traits = t.then(branch.traits)
	}
	return t
}

func repeatOf(atom *term, least, most int, prefers traits) *term {
	t := &term{form: repeated, parts: []*term{atom}, least: least, most: most, traits: prefers.then(atom.traits)}
	if most == 0 {
		t.traits &= beyondGo
	}
	return t
}

// sequenceOf keeps each run of plain terms together, since such a run takes its
// share of a match as a whole. The term that ends a run stands alone.
func sequenceOf(terms []*term) *term {
	whole, run := &term{}, &term{}
	for _, next := range terms {
		if together := run.then(next.traits); together&(mixed|dissected) == 0 {
			run.parts, run.traits = append(run.parts, next), together
		} else {
			whole.parts, run = append(whole.parts, run, next), &term{}
		}
		whole.traits = whole.then(next.traits)
	}
	if whole.parts == nil {
		return run
	}
	whole.parts = append(whole.parts, run)
	return whole
}

// spell writes a term that is not beyondGo in Go's syntax.
func (t *term) spell(out *strings.Builder) {
	switch t.form {
	case oneOf:
		out.WriteString("[" + t.class + "]")
		return
	case atEdge:
		out.WriteString([...]string{`\A`, `\z`, `(?m:^)`, `(?m:$)`, `\b`, `\B`}[t.edge])
		return
	case capture:
		out.WriteString("(")
	default:
		out.WriteString("(?:")
	}
	for i, part := range t.parts {
		if i > 0 && t.form == choice {
			out.WriteByte('|')
		}
		part.spell(out)
	}
	if out.WriteByte(')'); t.form != repeated {
		return
	}
	if fmt.Fprintf(out, "{%d,", t.least); t.most != unbounded {
		fmt.Fprint(out, t.most)
	}
	if out.WriteByte('}'); t.traits&shorter != 0 {
		out.WriteByte('?')
	}
}

// choices counts the quantifiers and alternatives.
func (t *term) choices() (count int) {
	for _, part := range t.parts {
		count += part.choices()
	}
	return count + int(bit(t.form == choice || t.form == repeated))
}
