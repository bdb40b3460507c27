package parquet

import (
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// fieldPlan is how one selected field is read. Workers share it.
type fieldPlan struct {
	name   string
	leaves []leafPlan
	// root is nil for a leaf.
	root *part
	// asArray says that a list's elements go straight into an array, not through JSON.
	asArray bool
}

type leafPlan struct {
	leaf       *leaf
	conversion *conversion
}

// part is a Field as it was selected.
type part struct {
	shape Shape
	// key is the name as a JSON key, with its colon.
	key              []byte
	defined, repeats int32
	parts            []*part
	// The leaves below are those of the plan from firstLeaf up to endLeaf.
	firstLeaf, endLeaf int
	// witnessed marks a struct of which no member is in the file. Its one leaf
	// is read only to tell whether the struct is null.
	witnessed bool
}

func planField(s Selection, zone *time.Location) (*fieldPlan, error) {
	f := s.Field
	p := &fieldPlan{name: f.Name}
	var fits bool
	var err error
	switch {
	case f.unreadable != "":
		return nil, refuse("the field %q %s", f.Name, f.unreadable)
	case f.Shape == Leaf:
		fits = p.addLeaf(f.leaf, s.Type, zone)
	default:
		p.asArray = f.Type.Kind == types.Array && s.Type.Kind == types.Array && !s.Type.IsVector()
		if p.root, err = p.addPart(f, 0, zone); err != nil {
			return nil, err
		}
		kind := s.Type.Kind
		fits = kind.IsJSON() || isCharacters(kind) || (kind == types.Array || kind == types.Embedding) && f.Shape == List || kind == types.Row && f.Shape != List
		if p.asArray {
			p.leaves = nil
			fits = p.addLeaf(f.leaf, s.Type.Element(), zone)
		}
	}
	if !fits {
		return nil, refuse("the field %q has the type %s, which cannot be read as %s", f.Name, f.Type, s.Type)
	}
	return p, nil
}

func (p *fieldPlan) addLeaf(l *leaf, to types.Type, zone *time.Location) bool {
	conversion, ok := convertLeaf(l, to, zone)
	p.leaves = append(p.leaves, leafPlan{l, conversion})
	return ok
}

// addPart takes the repetition level of the lists and maps around f.
func (p *fieldPlan) addPart(f *Field, repeats int32, zone *time.Location) (*part, error) {
	if f.unreadable != "" {
		return nil, refuse("the field %q in %q %s", f.Name, p.name, f.unreadable)
	}
	added := &part{
		shape: f.Shape, key: append(types.AppendJSONString(nil, []byte(f.Name)), ':'),
		defined: int32(f.defined), repeats: max(repeats, int32(f.repeats)), firstLeaf: len(p.leaves),
	}
	for _, inner := range f.Fields {
		part, err := p.addPart(inner, added.repeats, zone)
		if err != nil {
			return nil, err
		}
		added.parts = append(added.parts, part)
	}
	if f.leaf != nil && len(p.leaves) == added.firstLeaf {
		added.witnessed = f.Shape == Struct
		p.addLeaf(f.leaf, f.leaf.declared.Plain(), zone)
	}
	added.endLeaf = len(p.leaves)
	return added, nil
}
