package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// existing returns the objects that a CREATE may stand for. An index without a name is known by its words.
func existing(session *engine.Session, st *step) []*catalog.Object {
	index, ok := st.parsed.(*ast.CreateIndex)
	if !ok {
		return session.Existing(st.create.namespace, st.create.Name)
	}
	return slices.DeleteFunc(slices.Clone(session.IndexesOn(index.On)), func(o *catalog.Object) bool {
		return o.Name != index.Name.Name && (index.Name.Name != "" || !st.made(o))
	})
}

// made reports whether an object was created with the step's words.
func (st *step) made(o *catalog.Object) bool {
	return o.Statement != nil && digest(wordsOf(o.Statement)...) == st.digest
}

// reconcile returns the statement that gives the database what a CREATE asks for, or nil if it has that.
func (a *application) reconcile(session *engine.Session, st *step) (ast.Statement, *sqlerr.Error) {
	objects, last := existing(session, st), a.lastCreate(st.key)
	if last.Digest == st.digest && a.isSuperseded(st, len(objects) == 0) {
		return nil, nil
	}
	if len(objects) == 0 {
		return st.parsed, nil
	}
	object, same := objects[0], slices.ContainsFunc(objects, st.made)
	applied := last.Digest == st.digest && !last.Adopted
	switch s := st.parsed.(type) {
	case *ast.CreateSchema:
		return nil, nil
	case *ast.SetSecret:
		alter := *s
		alter.Alter, alter.IfNotExists = true, false
		return &alter, nil
	case *ast.CreateRole:
		if same = same || applied || last.Digest == st.digest && object.Statement == nil; same && s.Options.Password != nil {
			return &ast.AlterRole{AccessSource: s.AccessSource, Role: ast.RoleName{Name: s.Name}, Options: ast.RoleOptions{Password: s.Options.Password}}, nil
		}
	case *ast.CreateFunction:
		if !same || strings.Contains(s.Text(), credential.Mask) {
			replace := *s
			replace.OrReplace, replace.IfNotExists = true, false
			return &replace, nil
		}
	case *ast.CreateView:
		if !same && (object.Kind == catalog.View && !s.Materialized || object.Kind == catalog.MaterializedView && s.Materialized) {
			replace := *s
			replace.OrReplace, replace.IfNotExists = true, false
			return &replace, nil
		}
	case *ast.CreateSource:
		return nil, a.compareConnector(st, object, s.Connection, applied)
	case *ast.CreateSink:
		return nil, a.compareConnector(st, object, s.Connection, applied)
	}
	if same {
		return nil, nil
	}
	return nil, refusal(st, object)
}

// isSuperseded reports whether a later statement, which has run, has dropped, renamed or replaced what a CREATE made.
func (a *application) isSuperseded(create *step, gone bool) bool {
	_, overloads := create.parsed.(*ast.CreateFunction)
	return slices.ContainsFunc(a.steps[create.position+1:], func(later *step) bool {
		switch {
		case a.receipts[later.key] == "":
			return false
		case later.create != nil:
			return !gone && !overloads && later.create.namespace == create.create.namespace && later.concerns(create)
		}
		if index, ok := create.parsed.(*ast.CreateIndex); ok && gone && later.removes && slices.ContainsFunc(later.targets, func(t ast.Name) bool { return t.Name == index.On.Name }) {
			return true
		}
		return later.removes && later.concerns(create) || gone && later.cascades && a.restsOn(create, later)
	})
}

// restsOn reports whether a CREATE names what a DROP does, or what an earlier CREATE built on that.
func (a *application) restsOn(create, drop *step) bool {
	var names []string
	for _, target := range drop.targets {
		names = append(names, target.Name)
	}
	rests := false
	for _, st := range a.steps[:create.position+1] {
		if rests = st.create != nil && slices.ContainsFunc(names, wordsOf(st.parsed).mentions); rests {
			names = append(names, st.create.Name.Name)
		}
	}
	return rests
}

// compareConnector takes options in any order. If the CREATE has been applied as it is, ALTER may have set others since.
func (a *application) compareConnector(st *step, object *catalog.Object, wanted ast.Connection, applied bool) *sqlerr.Error {
	var stored ast.Connection
	switch s := object.Statement.(type) {
	case *ast.CreateSource:
		stored = s.Connection
	case *ast.CreateSink:
		stored = s.Connection
	default:
		return refusal(st, object)
	}
	head := func(s ast.Statement) words { return splitWords(postgres.WithoutOptions(s.Text()), s.Dialect()) }
	if !slices.Equal(head(object.Statement), head(st.parsed)) || !applied && !maps.Equal(shownOptions(stored), shownOptions(wanted)) {
		return refusal(st, object)
	}
	altered := slices.ContainsFunc(a.steps[st.position+1:], func(later *step) bool { return later.create == nil && later.concerns(st) }) || a.setsCredentials(st)
	if !altered && a.engine.HasOtherCredentials(object.ID, wanted) {
		return refusal(st, object).WithDetail("A password or key differs.")
	}
	return nil
}

// setsCredentials reports whether the script has an ALTER of a connector that, for its password, is no step.
func (a *application) setsCredentials(create *step) bool {
	return slices.ContainsFunc(a.script.statements, func(s *statement) bool {
		alter, ok := s.parsed.(*ast.AlterConnector)
		return ok && a.stepOf[s] == nil && alter.Name.Name == create.create.Name.Name
	})
}

func shownOptions(connection ast.Connection) map[string]string {
	shown := map[string]string{}
	for _, option := range connection.Options {
		switch {
		case option.Secret != nil:
			shown[option.Name] = "SECRET " + option.Secret.Name
		case option.Bare:
			shown[option.Name] = "true"
		default:
			shown[option.Name] = credential.ConcealOption(option.Name, option.Value)
		}
	}
	return shown
}

func refusal(st *step, object *catalog.Object) *sqlerr.Error {
	kind, name := strings.ToUpper(string(object.Kind)), ast.QuoteName(object.Name)
	if object.Schema != "" && object.Schema != catalog.PublicSchema {
		name = ast.QuoteName(object.Schema) + "." + name
	}
	hint := fmt.Sprintf("To make it anew, without what it holds, run DROP %s %s first.", kind, name)
	switch object.Kind {
	case catalog.Source, catalog.Sink:
		hint += fmt.Sprintf(" To change an option, leave the CREATE as it was and add ALTER %s %s SET (…) after it.", kind, name)
	case catalog.View, catalog.MaterializedView, catalog.Index:
	default:
		hint += fmt.Sprintf(" To keep it, leave the CREATE as it was and add ALTER %s %s … after it.", kind, name)
	}
	err := sqlerr.New(sqlerr.DuplicateObject, "%s %q exists with another definition", object.Kind, object.Name).WithHint("%s", hint)
	if object.Statement == nil {
		return err
	}
	return err.WithDetail("The database has the lines with -, and the script those with +.%s", difference(object.Statement.Text(), st.parsed.Text()))
}

// difference shows both texts as one, with a mark on the lines that only one of them has.
func difference(before, after string) string {
	var shown strings.Builder
	old, next := strings.Split(before, "\n"), strings.Split(after, "\n")
	for len(old)+len(next) > 0 {
		var mark, line string
		switch {
		case len(old) > 0 && len(next) > 0 && old[0] == next[0]:
			mark, line, old, next = " ", old[0], old[1:], next[1:]
		case len(old) > 0 && !slices.Contains(next, old[0]):
			mark, line, old = "-", old[0], old[1:]
		default:
			mark, line, next = "+", next[0], next[1:]
		}
		fmt.Fprintf(&shown, "\n  %s %s", mark, line)
	}
	return shown.String()
}
