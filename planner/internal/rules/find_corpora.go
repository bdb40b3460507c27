package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// findCorpora has each call of bm25 score by the index that its text is the key of.
func findCorpora(q *logical.Query) (err error) {
	definitions := map[logical.ColumnID]*logical.Expr{}
	var scans []*logical.Scan
	var expand, resolve func(*logical.Expr) *logical.Expr
	expand = func(e *logical.Expr) *logical.Expr {
		if e.Op == logical.OpColumn && definitions[e.Column] != nil {
			return definitions[e.Column]
		}
		return e.MapArgs(expand)
	}
	resolve = func(e *logical.Expr) *logical.Expr {
		if e = e.MapArgs(resolve); e.Op != logical.OpCall || e.Function != functions.BM25 {
			return e
		}
		text := new(logical.Folder).Fold(expand(e.Args[0]))
		for _, scan := range scans {
			if index := searchIndexOn(q, scan, text, func(index *catalog.Object) bool { return methodOf(index).Language != "" }); index != nil {
				e = e.WithArgs(e.Args)
				e.Function = corpusOf(q, index)
				return e
			}
		}
		err = sqlerr.New(sqlerr.UndefinedObject, "the first argument of bm25() has no bm25 index").
			WithDetail("A score depends on all the other texts, which an index counts.").
			WithHint("Give a column of a table, source or materialized view, after CREATE INDEX ON name USING bm25 (column).")
		return e
	}
	q.RewriteNodes(func(node logical.Node) logical.Node {
		logical.RewriteExpressions(node, resolve)
		switch n := node.(type) {
		case *logical.Scan:
			scans = append(scans, n)
		case *logical.Ref:
			for i, id := range n.Columns {
				definitions[id] = expand(q.Read(n.Sources[i]))
			}
		case *logical.Project:
			for _, item := range n.Items {
				if e := expand(item.Expr); e.Size() <= maxGrowth {
					definitions[item.ID] = e
				}
			}
		}
		return node
	})
	return err
}

func corpusOf(q *logical.Query, index *catalog.Object) *functions.Function {
	i := slices.IndexFunc(q.Corpora, func(c logical.Corpus) bool { return c.Index == index })
	if i < 0 {
		i, q.Corpora = len(q.Corpora), append(q.Corpora, logical.Corpus{Index: index, Function: functions.BM25By(uint32(index.ID))})
	}
	return q.Corpora[i].Function
}
