package ast

// Array is ARRAY[Elements].
type Array struct {
	At
	Elements []Expr
}

// Row is ROW(Fields), or (Fields) if there are several.
type Row struct {
	At
	Fields []Expr
}

// FieldSelection is (Arg).Name.
type FieldSelection struct {
	At
	Arg  Expr
	Name string
}

// Subscript is Arg[…][…].
type Subscript struct {
	At
	Arg     Expr
	Indexes []Index
}

// Index is [Upper], or if Slice is set [Lower:Upper], where either may be nil.
type Index struct {
	Lower, Upper Expr
	Slice        bool
}

// QuantifiedArray is Arg Symbol ANY (Array), or the same with ALL.
type QuantifiedArray struct {
	At
	Arg, Array Expr
	Symbol     string
	All        bool
}
