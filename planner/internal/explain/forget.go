package explain

import (
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// forgetting describes the state that a node lets go, as the end of its line.
func (p *Printer) forgetting(node plan.Node) string {
	var parts []string
	add := func(h plan.Horizon, subject string, input plan.Node) {
		if len(h.Marks) > 0 {
			if subject == "" {
				subject = p.names[input][h.Column]
			}
			parts = append(parts, subject+" before "+p.marks(h.Marks))
		}
	}
	switch n := node.(type) {
	case *plan.Join:
		add(n.ForgetLeft, "", n.Left)
		add(n.ForgetRight, "", n.Right)
	case *plan.Sessions:
		add(n.Forget, "those that end", n.Input)
	case *plan.Threshold:
		if n.Rises {
			parts = append(parts, "rows that the limit has passed")
		}
	default:
		if h := plan.HorizonOf(n); h != nil {
			add(*h, "", n.Inputs()[0])
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return ", forgets " + strings.Join(parts, " and ")
}

func (p *Printer) marks(marks []plan.Mark) string {
	times := make([]string, len(marks))
	for i, mark := range marks {
		if times[i] = "now()"; mark.Relation != plan.ClockID {
			times[i] = "watermark(" + p.query.Catalog.ByID(catalog.ID(mark.Relation)).Name + ")"
		}
		// Whole lengths read better, and rounding down to them keeps the statement true.
		offset, _ := types.FloorDiv(mark.Offset, 1000)
		length := max(offset, -offset) * 1000
		if span := (types.Span{Days: int32(length / types.MicrosPerDay), Micros: length % types.MicrosPerDay}); offset < 0 {
			times[i] += " - '" + span.String() + "'"
		} else if offset > 0 {
			times[i] += " + '" + span.String() + "'"
		}
	}
	if len(times) == 1 {
		return times[0]
	}
	return "least" + tuple(times)
}
