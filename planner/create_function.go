package planner

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (d *definer) createFunction(s *ast.CreateFunction) {
	d.Define("a function")
	definition := d.Function(s)
	var service *catalog.Service
	if s.Service != nil {
		service = d.service(s.Service)
	}
	function := d.create(s.Create, catalog.Function, nil).Object
	function.Bound, function.Service = definition, service
	build := results(function)
	switch old := withParameters(d.cat().Named(catalog.Functions, function.Schema, function.Name), definition.Parameters); {
	case old == nil && build != nil:
		d.addBuild(s.Create, build)
	case old == nil:
		d.addNamed(s.Create, function)
	case !s.OrReplace:
		d.Tag = "CREATE FUNCTION"
		d.failOrSkip(s.IfNotExists, sqlerr.New(sqlerr.DuplicateFunction, `function "%s" already exists with same argument types`, function.Name))
	default:
		d.checkReplacement(bind.FunctionOf(old), definition)
		if d.replace(old, function); d.keepsResults(old, function) {
			d.stale, d.Redefines = nil, false
		}
	}
}

func withParameters(functions []*catalog.Object, parameters []types.Type) *catalog.Object {
	for _, function := range functions {
		if slices.Equal(bind.FunctionOf(function).Parameters, parameters) {
			return function
		}
	}
	return nil
}

// checkReplacement refuses what would break the calls of a function.
func (p *planner) checkReplacement(old, next *bind.FunctionDefinition) {
	refuse := func(format string, args ...any) {
		p.Fail(0, sqlerr.New(sqlerr.InvalidFunctionDefinition, format, args...).
			WithHint("Use DROP FUNCTION %s first.", bind.Signature(old.Syntax.Name.Name, old.Parameters)))
	}
	if !slices.Equal(old.Result, next.Result) || old.Syntax.SetOf != next.Syntax.SetOf {
		refuse("cannot change return type of existing function")
	}
	for i, was := range old.Syntax.Parameters {
		if now := next.Syntax.Parameters[i]; was.Name != "" && now.Name != was.Name {
			refuse(`cannot change name of input parameter "%s"`, was.Name)
		} else if was.Default != nil && now.Default == nil {
			refuse("cannot remove parameter defaults from existing function")
		}
	}
}

// findFunction returns the function that DROP or COMMENT names. Its signature may be nil.
func (p *planner) findFunction(name ast.Name, signature *ast.Signature) (*catalog.Object, *sqlerr.Error) {
	path := p.SearchPath
	if name.Schema != "" {
		path = []string{name.Schema}
	}
	var named []*catalog.Object
	for _, schema := range path {
		for _, function := range p.cat().Named(catalog.Functions, schema, name.Name) {
			if withParameters(named, bind.FunctionOf(function).Parameters) == nil {
				named = append(named, function)
			}
		}
	}
	switch {
	case signature == nil && len(named) == 0:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, `could not find a function named "%s"`, name)
	case signature == nil && len(named) > 1:
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, `function name "%s" is not unique`, name).
			WithHint("Specify the argument list to select the function unambiguously.")
	case signature == nil:
		return named[0], nil
	}
	var parameters []types.Type
	for _, t := range signature.Parameters {
		parameters = append(parameters, p.ParameterType(t))
	}
	if function := withParameters(named, parameters); function != nil {
		return function, nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", bind.Signature(name.String(), parameters))
}
