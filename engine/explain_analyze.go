package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
)

func (x *execution) runExplain(statement *planner.Explain) (err error) {
	lines := statement.Lines
	if statement.Query != nil {
		lines, err = x.analyzeQuery(statement)
	} else if statement.View != nil {
		lines, err = x.analyzeView(statement)
	}
	if err != nil {
		return err
	}
	return x.sendText(1, lines...)
}

func (x *execution) analyzeQuery(statement *planner.Explain) ([]string, error) {
	w, err := x.newWindow(statement.Query, func(*batch.Batch) error { return nil })
	if err != nil {
		return nil, err
	}
	reader, _, release, err := x.open()
	if err != nil {
		return nil, err
	}
	defer release()
	var operators []dataflow.Operator
	x.observe = func(observed []dataflow.Operator) { operators = observed }
	defer func() { x.observe = nil }()
	began := time.Now()
	if err := x.fillWindow(w, statement.Query, reader); err != nil {
		return nil, err
	}
	took := time.Since(began)
	return append(annotate(statement.Lines, statement.Query.Plan, operators), fmt.Sprint("Rows: ", w.sent), "Execution Time: "+milliseconds(took)), nil
}

func (x *execution) analyzeView(statement *planner.Explain) ([]string, error) {
	snapshot, err := x.committedView(statement.View)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	id, busy := plan.ID(statement.View.ID), time.Duration(0)
	operators := slices.DeleteFunc(snapshot.Operators(), func(o dataflow.Operator) bool { return o.Owner != id })
	for _, o := range operators {
		busy += o.Busy
	}
	rows, _ := snapshot.Census(id)
	return append(annotate(statement.Lines, snapshot.PlanOf(id), operators), fmt.Sprint("Rows: ", rows), "Busy: "+milliseconds(busy)), nil
}

// annotate puts each operator's figures on its line of a plan. One that the plan
// does not name gets a line under the operator that it feeds, or else at the end.
func annotate(lines []string, root plan.Node, operators []dataflow.Operator) (annotated []string) {
	nodes := planner.NodesOfLines(root)
	lineOf, end := map[plan.Node]int{}, len(lines)
	for i, node := range nodes {
		if headings := len(lines) - len(nodes); node != nil && headings >= 0 {
			lineOf[node] = headings + i
		}
	}
	own, helpers, feeds := make([]string, end), make([][]string, end+1), map[uint64]int{}
	for _, o := range slices.Backward(operators) {
		line, named := lineOf[o.Origin]
		if named && own[line] == "" {
			own[line] = figures(o)
		} else {
			if fed, found := feeds[o.ID]; found {
				line = fed
			} else {
				line = end
			}
			helpers[line] = append(helpers[line], "+ "+o.Kind+figures(o))
		}
		for _, input := range o.Inputs {
			feeds[input] = line
		}
	}
	for i, line := range lines {
		if at := i - (end - len(nodes)); own[i] == "" && len(operators) > 0 && at >= 0 {
			if _, scans := nodes[at].(*plan.Scan); scans {
				own[i] = "  [read from a shared arrangement]"
			}
		}
		annotated = append(annotated, line+own[i])
		for _, helper := range slices.Backward(helpers[i]) {
			annotated = append(annotated, strings.Repeat(" ", len(line)-len(strings.TrimLeft(line, " "))+2)+helper)
		}
	}
	slices.Reverse(helpers[end])
	return append(annotated, helpers[end]...)
}

func figures(o dataflow.Operator) string {
	text := fmt.Sprintf("  [in=%d out=%d", o.RowsIn, o.RowsOut)
	if o.RowsIn == 0 && o.RowsOut > 0 {
		// In a query, scans and joins are sent nothing: they read state.
		text = fmt.Sprintf("  [out=%d", o.RowsOut)
	}
	if o.StateRows+o.Memory > 0 {
		text += fmt.Sprintf(" state=%d memory=%dkB", o.StateRows, (o.Memory+1023)>>10)
	}
	if o.Disk > 0 {
		text += fmt.Sprintf(" disk=%dkB", (o.Disk+1023)>>10)
	}
	return text + " time=" + milliseconds(o.Busy) + "]"
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }
