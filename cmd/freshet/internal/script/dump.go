package script

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// mysqldump defines each view twice, in conditional comments: as a stand-in with
// the right column names, and then for real, in the order of the views' names.
// That works where a view may be dropped from under another. Here the stand-ins
// are left out, and a view waits for those that it reads.

// dumpedView returns the view that a statement defines in a conditional comment, or nil.
func dumpedView(s *statement) *ast.CreateView {
	if view, ok := s.parsed.(*ast.CreateView); ok && strings.HasPrefix(view.Text(), "/*!") {
		return view
	}
	return nil
}

func withoutStandIns(statements []*statement) []*statement {
	database, latest, replaced := "", map[[2]string]*statement{}, map[*statement]bool{}
	for _, s := range statements {
		if set, ok := s.parsed.(*ast.Set); ok && set.Name == searchPath {
			database = set.Value
		}
		if view := dumpedView(s); view != nil {
			name := [2]string{database, view.Name.String()}
			replaced[latest[name]], latest[name] = true, s
		}
	}
	return slices.DeleteFunc(statements, func(s *statement) bool { return replaced[s] })
}

const searchPath = "search_path"

// waitingView is a dumped view that reads a relation that does not exist yet.
type waitingView struct {
	client     *client
	searchPath string
	err        error
}

// waitingViews runs the statements of a script, and holds back such views.
type waitingViews []waitingView

func (w *waitingViews) execute(ctx context.Context, session *engine.Session, c *client) error {
	err := c.execute(ctx, session)
	switch {
	case dumpedView(c.statement) == nil:
		return c.failure(err)
	case err == nil:
		return w.retry(ctx, session, c)
	case sqlerr.From(err).Code == sqlerr.UndefinedTable:
		*w = append(*w, waitingView{c, session.Setting(searchPath), c.failure(err)})
		return nil
	}
	return c.failure(err)
}

// retry tries each view again, in the database that it was defined in.
func (w *waitingViews) retry(ctx context.Context, session *engine.Session, c *client) error {
	use := func(path string) error {
		set := *c
		set.statement = &statement{parsed: &ast.Set{Name: searchPath, Value: path}, start: c.statement.start}
		return set.failure(set.execute(ctx, session))
	}
	views, current := *w, session.Setting(searchPath)
	for i := 0; i < len(views); i++ {
		if err := use(views[i].searchPath); err != nil {
			return err
		}
		err := views[i].client.execute(ctx, session)
		switch {
		case err == nil:
			views, i = slices.Delete(views, i, i+1), -1
		case sqlerr.From(err).Code != sqlerr.UndefinedTable:
			return views[i].client.failure(err)
		default:
			views[i].err = views[i].client.failure(err)
		}
	}
	*w = views
	return use(current)
}
