package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
)

func (p *Printer) nameOf(id plan.ID) string { return p.query.Catalog.ByID(catalog.ID(id)).Name }

func (p *Printer) search(n *plan.Search) string {
	text := fmt.Sprintf("Search %s by %s for %s", p.relation(n, n.Relation, n.Columns), p.nameOf(n.Index), p.Expr(n.Query, nil))
	return text + p.where(n.Filters, p.names[n])
}

func (p *Printer) nearestJoin(n *plan.NearestJoin) string {
	left, right := p.names[n.Left], p.names[n.Right]
	text := fmt.Sprintf("Nearest Join by %s %s %s", left[n.LeftVector], n.Metric, right[n.RightVector])
	if len(n.Ties) > 0 {
		text += " then " + order(n.Ties, right)
	}
	if len(n.Keys) > 0 {
		text += " on " + strings.Join(equalities(n.Keys, left, right), " AND ")
	}
	return text + limits(0, n.Limit) + p.where(n.Filters, slices.Concat(left, right))
}
