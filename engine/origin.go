package engine

import (
	"github.com/freshet-db/freshet/engine/internal/pgcatalog"
	"github.com/freshet-db/freshet/planner"
)

// Origin returns the object id of the relation, and the number of its column, that
// a column of a query's result passes on unchanged. They are zero if there is none.
func (p *Prepared) Origin(column int) (relation uint32, number uint16) {
	if p.call != nil {
		return p.call.target.Origin(column)
	}
	if q, ok := p.planned.(*planner.Query); ok && q.Origins[column].Relation != 0 {
		return pgcatalog.OID(q.Origins[column].Relation), uint16(q.Origins[column].Ordinal + 1)
	}
	return 0, 0
}
