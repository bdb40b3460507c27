package bind

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const readFilesName = "read_files"

// The calls of read_files in a statement take these ids, which no object has.
const (
	firstFilesID catalog.ID = 800
	lastFilesID  catalog.ID = 899
)

// IsGiven reports whether a plan's caller brings the rows of a relation that is in no catalog.
func IsGiven(id catalog.ID) bool { return id == Given || id >= firstFilesID && id <= lastFilesID }

// FilesCall is a call of read_files.
type FilesCall struct {
	// Relation is the id under which the plan reads its rows.
	Relation plan.ID
	Address  string
	// Columns are those of its column definition list, if it has one.
	Columns []types.Column
	// Options are its named arguments, as text.
	Options map[string]string
}

// readFiles binds read_files(address, option => value, …) in FROM.
func (b *Binder) readFiles(n *ast.Functions, call *ast.Call) fromItem {
	id := firstFilesID + catalog.ID(b.filesCalls)
	switch b.filesCalls++; {
	case b.definition != "" || b.ResolveFiles == nil:
		b.Fail(call.Position(), sqlerr.Unsupported("read_files in %s", b.definition).
			WithDetail("It looks at the files once.").WithHint("Use CREATE SOURCE, which follows them."))
	case n.Ordinality:
		b.Fail(call.Position(), sqlerr.Unsupported("read_files WITH ORDINALITY").WithHint("Use include => 'line'."))
	case id > lastFilesID:
		b.tooComplex(call.Position(), "it calls read_files too often")
	}
	files := FilesCall{Relation: plan.ID(id), Options: map[string]string{}}
	b.filesArguments(&files, call)
	for _, column := range n.Calls[0].Columns {
		files.Columns = append(files.Columns, types.Column{Name: column.Name, Type: b.Type(column.Type)})
	}
	if b.err != nil {
		return noItem()
	}
	columns, err := b.ResolveFiles(files)
	if err != nil {
		b.Fail(call.Position(), err)
		return noItem()
	}
	object := &catalog.Object{ID: id, Kind: catalog.Status, Name: readFilesName, Columns: columns}
	return b.aliased(b.readObject(object, call.Position()), readFilesName, n.Alias, nil)
}

func (b *Binder) filesArguments(files *FilesCall, call *ast.Call) {
	usage := sqlerr.New(sqlerr.UndefinedFunction, "read_files takes a path, and then each option once, by name").
		WithHint("Write, for example, read_files('sales/*.csv', delimiter => ';').")
	if len(call.Args) == 0 {
		b.Fail(call.Position(), usage)
	}
	for i, argument := range call.Args {
		named, isNamed := argument.(*ast.NamedArgument)
		switch {
		case i == 0 && !isNamed:
			files.Address = b.constantText(argument)
		case i == 0 || !isNamed:
			b.Fail(argument.Position(), usage)
		default:
			if _, repeated := files.Options[named.Name]; repeated {
				b.Fail(argument.Position(), usage)
			}
			files.Options[named.Name] = b.constantText(named.Arg)
		}
	}
}

// constantText takes no parameter, since the columns must be known before its value is.
func (b *Binder) constantText(argument ast.Expr) string {
	if anySyntax(argument, func(part any) bool { _, is := part.(*ast.Parameter); return is }) {
		b.Fail(argument.Position(), sqlerr.Unsupported("a parameter as an argument of read_files").WithHint("Use a constant."))
	}
	e := b.typed(b.expr(context{scope: &scope{}, clause: "the arguments of read_files"}, argument))
	value := b.Constant(e, argument.Position(), "a variable argument of read_files")
	if value.Null {
		b.Failf(argument.Position(), sqlerr.NullValueNotAllowed, "an argument of read_files must not be null")
		return ""
	}
	return types.FormatValue(e.Type, value, b.zone)
}
