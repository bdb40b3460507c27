package planner

import (
	"cmp"
	"math"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	integerBits  = map[types.Kind]int{types.Int2: 16, types.Int4: 32, types.Int8: 64}
	integerKinds = map[int]types.Kind{16: types.Int2, 32: types.Int4, 64: types.Int8}
)

func (d *definer) createSequence(s *ast.CreateSequence) {
	if sequence := d.create(s.Create, catalog.Sequence, nil).Object; d.addNamed(s.Create, sequence) {
		d.configure(sequence.ID, integerBits[types.Int8], s.Options)
	}
}

// addIdentity gives a column a sequence, and a default that draws from it.
func (d *definer) addIdentity(table *catalog.Object, ordinal int, identity ast.Identity) {
	column := table.Columns[ordinal]
	if !column.Type.Kind.IsInteger() {
		d.Failf(0, sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
		return
	}
	sequence := newPart(catalog.Sequence, table, cmp.Or(identity.Options.Name.Name, freeName(d.takenBeside(table), "_seq", table.Name, column.Name)), ordinal)
	if schema := identity.Options.Name.Schema; schema != "" && schema != table.Schema {
		d.Failf(0, sqlerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	} else if d.namesake(sequence) != nil {
		d.Fail(0, alreadyExists(sequence))
	}
	d.RequireInSchema(table.Schema, catalog.Create)
	d.add(sequence)
	identity.Options.Name = ast.Name{}
	d.configure(sequence.ID, integerBits[column.Type.Kind], identity.Options)
	part := newPart(catalog.Default, table, "", ordinal)
	part.Identity, part.Counter, part.DependsOn = identity.Kind, sequence.ID, append(part.DependsOn, sequence.ID)
	d.add(part)
}

// configure applies options to a sequence. A new one has so many bits unless they say otherwise.
func (d *definer) configure(id catalog.ID, bits int, options ast.SequenceOptions) {
	if options.Name.Name != "" {
		d.Failf(0, sqlerr.SyntaxError, "invalid sequence option SEQUENCE NAME")
	}
	if options.Type != nil {
		if bits = integerBits[d.Type(*options.Type).Kind]; bits == 0 {
			d.Failf(0, sqlerr.InvalidParameterValue, "sequence type must be smallint, integer, or bigint")
			return
		}
	}
	sequence := d.edit(id, func(sequence *catalog.Object) {
		if sequence.Counting = d.counting(sequence.Counting, bits, options); options.OwnedBy != nil {
			d.own(sequence, options.OwnedBy)
		}
	})
	if options.Restart {
		next := *cmp.Or(options.RestartAt, &sequence.Counting.Start)
		d.checkInRange("RESTART", next, sequence.Counting)
		if d.Restarts == nil {
			d.Restarts = map[catalog.ID]int64{}
		}
		d.Restarts[id] = next
	}
}

func integerRange(bits int) (least, most int64) {
	return math.MinInt64 >> (64 - bits), math.MaxInt64 >> (64 - bits)
}

// counting applies options to how a sequence has counted, which is nil for a new one.
func (p *planner) counting(old *catalog.Counting, bits int, options ast.SequenceOptions) *catalog.Counting {
	c := *cmp.Or(old, &catalog.Counting{Bits: bits, Increment: 1})
	least, most := integerRange(bits)
	// A bound that was only that of the type moves with the type.
	wasLeast, wasMost := integerRange(c.Bits)
	if c.Min == wasLeast {
		c.Min = least
	}
	if c.Max == wasMost {
		c.Max = most
	}
	c.Bits, c.Increment, c.Cycle = bits, *cmp.Or(options.Increment, &c.Increment), *cmp.Or(options.Cycle, &c.Cycle)
	first, lowest, highest := &c.Min, int64(1), most
	if c.Increment < 0 {
		first, lowest, highest = &c.Max, least, -1
	}
	if old == nil || options.NoMin {
		c.Min = lowest
	}
	if old == nil || options.NoMax {
		c.Max = highest
	}
	if c.Min, c.Max = *cmp.Or(options.Min, &c.Min), *cmp.Or(options.Max, &c.Max); old == nil {
		c.Start = *first
	}
	c.Start = *cmp.Or(options.Start, &c.Start)
	invalid := func(format string, args ...any) { p.Failf(0, sqlerr.InvalidParameterValue, format, args...) }
	switch {
	case c.Increment == 0:
		invalid("INCREMENT must not be zero")
	case c.Max < least || c.Max > most:
		invalid("MAXVALUE (%d) is out of range for sequence data type %s", c.Max, integerKinds[bits])
	case c.Min < least || c.Min > most:
		invalid("MINVALUE (%d) is out of range for sequence data type %s", c.Min, integerKinds[bits])
	case c.Min >= c.Max:
		invalid("MINVALUE (%d) must be less than MAXVALUE (%d)", c.Min, c.Max)
	case options.Cache != nil && *options.Cache < 1:
		// Any cache allows gaps, and none demands them.
		invalid("CACHE (%d) must be greater than zero", *options.Cache)
	}
	p.checkInRange("START", c.Start, &c)
	return &c
}

func (p *planner) checkInRange(option string, value int64, c *catalog.Counting) {
	if value < c.Min {
		p.Failf(0, sqlerr.InvalidParameterValue, "%s value (%d) cannot be less than MINVALUE (%d)", option, value, c.Min)
	} else if value > c.Max {
		p.Failf(0, sqlerr.InvalidParameterValue, "%s value (%d) cannot be greater than MAXVALUE (%d)", option, value, c.Max)
	}
}

// own applies OWNED BY to a sequence that is being edited.
func (d *definer) own(sequence *catalog.Object, owner *ast.ColumnRef) {
	if d.identityOf(sequence) != nil {
		d.Failf(0, sqlerr.FeatureNotSupported, "cannot change ownership of identity sequence")
	}
	if sequence.On, sequence.Covers, sequence.DependsOn = 0, nil, nil; owner.Table == "" {
		return
	}
	switch table := d.Writable(ast.Name{Schema: owner.Schema, Name: owner.Table}, "link a sequence to"); {
	case table == nil:
	case d.cat().OwnerOf(table) != d.cat().OwnerOf(sequence):
		d.Failf(0, sqlerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	case table.Schema != sequence.Schema:
		d.Failf(0, sqlerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	default:
		sequence.On, sequence.Covers, sequence.DependsOn = table.ID, []int{d.Ordinal(table, ast.Identifier{Name: owner.Name})}, []catalog.ID{table.ID}
	}
}

// identityOf returns the default of the identity column that a sequence serves, or nil.
func (p *planner) identityOf(sequence *catalog.Object) *catalog.Object {
	for _, dependent := range p.cat().Dependents(sequence.ID) {
		if isIdentity(dependent) && dependent.Counter == sequence.ID {
			return dependent
		}
	}
	return nil
}

// isIdentity reports whether a default, which may be nil, is more than a call of nextval.
func isIdentity(part *catalog.Object) bool {
	return part != nil && part.Identity != "" && part.Identity != ast.Serial
}
