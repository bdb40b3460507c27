package ast

// Definition is a statement that changes the catalog: CREATE, ALTER, DROP or COMMENT.
type Definition interface {
	Statement
	definition()
}

func (*Create) definition()  {}
func (*Alter) definition()   {}
func (*Drop) definition()    {}
func (*Comment) definition() {}

// Drop is DROP of any kind of object.
type Drop struct {
	Source
	Kind  ObjectKind
	Names []Name
	// Signatures has, for each name of a function, its parameters or nil.
	Signatures []*Signature
	IfExists   bool
	Cascade    bool
}

// Signature picks one of the functions with a name.
type Signature struct{ Parameters []TypeName }

// Comment is COMMENT ON. An empty Comment removes it.
type Comment struct {
	Source
	// Kind is empty for a column or a constraint, and Name is then its relation.
	Kind               ObjectKind
	Name               Name
	Signature          *Signature
	Column, Constraint string
	Comment            string
}

// Expressions lists the values of columns, conditions and index keys of a statement. The
// catalog stores positions in this list, so a text must always give the same one.
func Expressions(statement Statement) (list []Expr) {
	add := func(e Expr) {
		if e != nil {
			list = append(list, e)
		}
	}
	values := func(column ColumnDefinition) {
		add(column.Default)
		add(column.Generated)
		add(column.OnUpdate)
	}
	conditions := func(constraints ...Constraint) {
		for _, constraint := range constraints {
			add(constraint.Condition)
		}
	}
	switch s := statement.(type) {
	case *CreateIndex:
		return s.Key
	case *CreateTable:
		for _, column := range s.Columns {
			values(column)
		}
		conditions(s.Constraints...)
		for _, index := range s.Indexes {
			list = append(list, index.Key...)
		}
	case *Alter:
		for _, change := range s.Changes {
			switch c := change.(type) {
			case *AddColumn:
				values(c.Column)
				conditions(c.Constraints...)
			case *AlterDefault:
				add(c.Default)
			case *AddIndex:
				list = append(list, c.Index.Key...)
			case *AddConstraint:
				conditions(c.Constraint)
			}
		}
	}
	return list
}
