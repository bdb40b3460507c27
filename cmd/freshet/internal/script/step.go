package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
)

// step is a statement that leaves a receipt: a CREATE, or one that runs once.
type step struct {
	*statement
	position int
	// key is that of its receipt. A CREATE is known by what it names, and any other statement
	// by its words, each with a count of its twins earlier in the script.
	key string
	// digest stands for its words.
	digest string
	// create is set for a CREATE.
	create *objectName
	// targets is what it creates, writes to, alters or drops, as far as its text tells.
	targets []ast.Name
	// removes says that its targets lose their names, and cascades that others may go with them.
	removes, cascades bool
}

type objectName struct {
	namespace catalog.Namespace
	ast.Name
}

// The prefixes of receipts' keys.
const createKey, onceKey = "create/", "once/"

func stepsOf(s *Script) (steps []*step) {
	path, twins, prepared := catalog.PublicSchema, map[string]int{}, map[string]ast.Statement{}
	for _, next := range s.statements {
		acts := next.parsed
		switch parsed := acts.(type) {
		case *ast.Set:
			if parsed.Name == searchPath {
				path = cmp.Or(parsed.Value, catalog.PublicSchema)
			}
		case *ast.Prepare:
			prepared[parsed.Name] = parsed.Statement
		case *ast.Execute:
			acts = prepared[parsed.Name]
		case *ast.Explain:
			if parsed.Analyze {
				acts = parsed.Statement
			}
		}
		create := created(acts)
		if create == nil && !runsOnce(acts) {
			continue
		}
		w := wordsOf(next.parsed)
		if _, executes := next.parsed.(*ast.Execute); executes {
			w = append(w, wordsOf(acts)...)
		}
		st := &step{statement: next, position: len(steps), create: create, digest: digest(w...), targets: targetsOf(acts)}
		switch acts := acts.(type) {
		case *ast.Drop:
			st.removes, st.cascades = true, acts.Cascade
		case *ast.Alter:
			st.removes = w.index("rename", "to") >= 0 || w.index("set", "schema") >= 0
		}
		st.key = onceKey + digest(st.digest, next.data, path)
		if create != nil {
			st.targets = []ast.Name{create.Name}
		}
		for i, target := range st.targets {
			st.targets[i] = ast.Name{Schema: cmp.Or(target.Schema, path), Name: target.Name}
		}
		if create != nil {
			st.key = createKey + digest(string(create.namespace), st.targets[0].Schema, cmp.Or(create.Name.Name, st.digest))
		}
		twins[st.key]++
		st.key = fmt.Sprintf("%s/%d", st.key, twins[st.key])
		steps = append(steps, st)
	}
	return steps
}

// created returns what a statement creates, or nil.
func created(parsed ast.Statement) *objectName {
	named := func(kind catalog.Kind, create ast.Create) *objectName {
		return &objectName{kind.Namespace(), create.Name}
	}
	switch s := parsed.(type) {
	case *ast.CreateTable:
		return named(catalog.Table, s.Create)
	case *ast.CreateTableAs:
		return named(catalog.Table, s.Create)
	case *ast.CreateView:
		return named(catalog.View, s.Create)
	case *ast.CreateSource:
		return named(catalog.Source, s.Create)
	case *ast.CreateSink:
		return named(catalog.Sink, s.Create)
	case *ast.CreateIndex:
		return named(catalog.Index, s.Create)
	case *ast.CreateSequence:
		return named(catalog.Sequence, s.Create)
	case *ast.CreateFunction:
		return named(catalog.Function, s.Create)
	case *ast.CreateEnum:
		return named(catalog.Type, s.Create)
	case *ast.CreateSchema:
		return named(catalog.Schema, s.Create)
	case *ast.CreateRole:
		return &objectName{catalog.Roles, ast.Name{Name: s.Name}}
	case *ast.SetSecret:
		if !s.Alter {
			return named(catalog.Secret, s.Create)
		}
	}
	return nil
}

// runsOnce is for statements other than CREATE. One that sets a password runs every time,
// since a receipt could not tell a new password from the old without giving it away.
func runsOnce(parsed ast.Statement) bool {
	switch parsed.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Truncate, *ast.CopyFrom:
		return true
	case *ast.SetSecret, *ast.AlterRole, *ast.AlterConnector:
		return !strings.Contains(parsed.Text(), credential.Mask)
	case *ast.Read:
		return wordsOf(parsed).index("setval", "(") >= 0
	case ast.Definition:
		return true
	}
	return false
}

func targetsOf(parsed ast.Statement) []ast.Name {
	switch s := parsed.(type) {
	case *ast.Insert:
		return []ast.Name{s.Table}
	case *ast.Update:
		return []ast.Name{s.Table.Name}
	case *ast.Delete:
		return []ast.Name{s.Table.Name}
	case *ast.Truncate:
		return slices.Clone(s.Tables)
	case *ast.CopyFrom:
		return []ast.Name{s.Table}
	case *ast.Alter:
		return []ast.Name{s.Name}
	case *ast.AlterConnector:
		return []ast.Name{s.Name}
	case *ast.Drop:
		return slices.Clone(s.Names)
	}
	return nil
}

// concerns reports whether a step acts on what another creates.
func (st *step) concerns(create *step) bool {
	switch st.parsed.(type) {
	case *ast.Grant, *ast.GrantRole, *ast.Comment, *ast.SetOwner, *ast.AlterRole:
		return wordsOf(st.parsed).mentions(create.create.Name.Name)
	}
	return create.create.Name.Name != "" && slices.Contains(st.targets, create.targets[0])
}
