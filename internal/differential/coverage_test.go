package differential

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The events that are counted.
const (
	comparisons    = "relations compared"
	viewEpochs     = "view-epochs"
	viewChanges    = "view-epochs that changed the view"
	whatIfChanges  = "views changed inside a transaction"
	comparedErrors = "errors compared"
	excusedErrors  = "errors that depend on the plan"
	failedWrites   = "failed writes"
	largeEpochs    = "epochs of over 2,048 rows"
	crashes        = "crashes"
	tornAndKept    = "torn writes that were kept or changed nothing"
	tornAndLost    = "torn writes that were lost"
	sinkChecks     = "sinks compared"
)

// What a run of the default size or more must reach.
var (
	requiredEvents    = []string{whatIfChanges, comparedErrors, failedWrites, largeEpochs, crashes, tornAndLost, sinkChecks}
	requiredOperators = []string{
		"input", "scan", "map", "union", "arrange", "inner join", "left join", "right join", "full join", "count matches", "reduce", "top-k",
		"semi join", "anti join", "repeat", "window", "ordered reduce", "generate", "recursion", "threshold", "range join",
		"as-of join", "sessions",
	}
)

const (
	leastOperatorEpochs = 20
	leastChangedPercent = 50
)

// coverage counts what a run exercised, since empty views agree with anything.
type coverage struct {
	events map[string]int
	// operators has, for each kind, the epochs in which one of that kind had output.
	operators map[string]int
}

func newCoverage() *coverage { return &coverage{events: map[string]int{}, operators: map[string]int{}} }

// countOperators notes the operators with new output, and reports whether a table is among them.
func (r *replay) countOperators() bool {
	const parallelRows = 2048
	operators, err := r.engine.Operators()
	if err != nil {
		// The engine has stopped, which the next read reports.
		return false
	}
	changed := map[string]bool{}
	for _, o := range operators {
		// An operator that is new has counted the replay of the log, if anything.
		if before, known := r.rowsOut[o.ID]; known && o.RowsOut > before {
			if changed[o.Kind] = true; o.Kind == "input" && o.RowsOut-before > parallelRows {
				r.coverage.events[largeEpochs]++
			}
		}
		r.rowsOut[o.ID] = o.RowsOut
	}
	for kind := range changed {
		r.coverage.operators[kind]++
	}
	return changed["input"]
}

func (c *coverage) add(other *coverage) {
	for event, count := range other.events {
		c.events[event] += count
	}
	for kind, count := range other.operators {
		c.operators[kind] += count
	}
}

func (c *coverage) String() string {
	var report strings.Builder
	for _, event := range slices.Sorted(maps.Keys(c.events)) {
		fmt.Fprintf(&report, "%9d %s\n", c.events[event], event)
	}
	for _, kind := range slices.Sorted(maps.Keys(c.operators)) {
		fmt.Fprintf(&report, "%9d epochs changed the output of: %s\n", c.operators[kind], kind)
	}
	return report.String()
}

// gaps lists what was exercised too little.
func (c *coverage) gaps() (gaps []string) {
	for _, event := range requiredEvents {
		if c.events[event] == 0 {
			gaps = append(gaps, "there were no "+event)
		}
	}
	for _, kind := range requiredOperators {
		if c.operators[kind] < leastOperatorEpochs {
			gaps = append(gaps, fmt.Sprintf("only %d epochs changed the output of %s", c.operators[kind], kind))
		}
	}
	if changes, epochs := c.events[viewChanges], c.events[viewEpochs]; 100*changes < leastChangedPercent*epochs {
		gaps = append(gaps, fmt.Sprintf("only %d of %d view-epochs changed the view", changes, epochs))
	}
	return gaps
}
