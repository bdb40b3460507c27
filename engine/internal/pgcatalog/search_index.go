package pgcatalog

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
)

const firstSearchClassOID = 8060

// methodOIDs has the access method for each ast.CreateIndex.Method.
var methodOIDs = map[string]uint32{"": btreeOID, ast.HNSW: 8050, ast.BM25: 8051}

// searchOf returns the statement of an index that ranks rows, and an empty one for any other relation.
func searchOf(r relation) *ast.CreateIndex {
	if statement, ok := r.Statement.(*ast.CreateIndex); ok && statement.Method != "" {
		return statement
	}
	return &ast.CreateIndex{}
}

// searchClasses has the method and the operator class of each kind of such index.
func searchClasses() []ast.CreateIndex {
	classes := []ast.CreateIndex{{Method: ast.BM25}}
	for _, name := range planner.VectorClasses() {
		classes = append(classes, ast.CreateIndex{Method: ast.HNSW, Class: name})
	}
	return classes
}

// searchClassOID is zero for an index that does not rank.
func searchClassOID(index *ast.CreateIndex) uint32 {
	if index.Method == "" {
		return 0
	}
	return firstSearchClassOID + uint32(slices.IndexFunc(searchClasses(), func(c ast.CreateIndex) bool { return c.Class == index.Class }))
}

// withOptions writes the WITH clause of an index, after a space, if it has one.
func withOptions(index relation) string {
	var options []string
	for _, option := range searchOf(index).Options {
		options = append(options, option.Name+"='"+option.Value+"'")
	}
	return pick(options == nil, "", " WITH ("+strings.Join(options, ", ")+")")
}
