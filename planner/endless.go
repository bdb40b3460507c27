package planner

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Stream is the Bound that the engine gives a source which has a watermark or keeps no rows.
type Stream = logical.Stream

// withOutlet lets the view of a sink that may send only changes do without its rows, if they could be endless.
func (p *planner) withOutlet(root plan.Node, envelope string) plan.Node {
	if root == nil || envelope != "" && envelope != "diff" && envelope != "inserts" {
		return root
	}
	isStream := func(object *catalog.Object) bool {
		_, ok := object.Bound.(*Stream)
		return ok
	}
	var read []catalog.ID
	plan.Walk(root, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok {
			read = append(read, catalog.ID(scan.Relation))
		}
	})
	if !slices.ContainsFunc(p.Plan.Catalog.Upstream(read...), isStream) {
		return root
	}
	return &plan.Outlet{Schema: root.Types(), Input: root}
}
