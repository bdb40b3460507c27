package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Origin is the column of a relation that a result passes on unchanged. It is zero if there is none.
type Origin struct {
	Relation catalog.ID
	Ordinal  int
}

func (b *Binder) noteOrigins(relation *catalog.Object, columns []Column) {
	if b.origins == nil {
		b.origins = map[logical.ColumnID]Origin{}
	}
	for ordinal, column := range columns {
		b.origins[column.Expr.Column] = Origin{relation.ID, ordinal}
	}
}

// Origins returns that of each of a relation's columns.
func (b *Binder) Origins(r *Relation) []Origin {
	origins := make([]Origin, len(r.Columns))
	for i, id := range r.IDs() {
		origins[i] = b.origins[id]
	}
	return origins
}
