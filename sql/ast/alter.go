package ast

// Alter is ALTER TABLE, or ALTER of another kind of object. Its changes apply
// in order, and all or none.
type Alter struct {
	Source
	Kind     ObjectKind
	Name     Name
	IfExists bool
	Changes  []Change
}

// Change is one action of an Alter: a pointer to one of the types below.
type Change interface{ change() }

// AddColumn is ADD COLUMN. Constraints are those written on the column.
type AddColumn struct {
	Column      ColumnDefinition
	Constraints []Constraint
	IfNotExists bool
}

// DropColumn is DROP COLUMN.
type DropColumn struct {
	Column            string
	IfExists, Cascade bool
}

// RenameColumn is RENAME COLUMN.
type RenameColumn struct{ Column, To string }

// AlterDefault is SET DEFAULT, or DROP DEFAULT if Default is nil.
type AlterDefault struct {
	Column  string
	Default Expr
}

// AlterType is ALTER COLUMN … TYPE. Using may be nil.
type AlterType struct {
	Column string
	Type   TypeName
	Using  Expr
}

// AlterNotNull is SET NOT NULL or DROP NOT NULL.
type AlterNotNull struct {
	Column  string
	NotNull bool
}

// AddIdentity is ALTER COLUMN … ADD GENERATED … AS IDENTITY.
type AddIdentity struct {
	Column   string
	Identity Identity
}

// AddConstraint is ADD of a constraint.
type AddConstraint struct{ Constraint }

// AddIndex is MySQL's ADD INDEX. Its name is local to the table, like those of CreateTable.Indexes.
type AddIndex struct{ Index *CreateIndex }

// DropConstraint is DROP CONSTRAINT. An empty name stands for the primary key.
type DropConstraint struct {
	Constraint        string
	IfExists, Cascade bool
	// OrIndex lets the name be that of any index of the table, as in MySQL's DROP INDEX.
	OrIndex bool
}

// RenameConstraint is RENAME CONSTRAINT.
type RenameConstraint struct{ Constraint, To string }

// ValidateConstraint is VALIDATE CONSTRAINT.
type ValidateConstraint struct{ Constraint string }

// Rename is RENAME TO.
type Rename struct{ To string }

// SetSchema is SET SCHEMA.
type SetSchema struct{ Schema string }

// AlterSequence is the options of ALTER SEQUENCE.
type AlterSequence struct{ Options SequenceOptions }

func (*AddColumn) change()          {}
func (*DropColumn) change()         {}
func (*RenameColumn) change()       {}
func (*AlterDefault) change()       {}
func (*AlterType) change()          {}
func (*AlterNotNull) change()       {}
func (*AddIdentity) change()        {}
func (*AddConstraint) change()      {}
func (*AddIndex) change()           {}
func (*DropConstraint) change()     {}
func (*RenameConstraint) change()   {}
func (*ValidateConstraint) change() {}
func (*Rename) change()             {}
func (*SetSchema) change()          {}
func (*AlterSequence) change()      {}
