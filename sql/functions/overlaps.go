package functions

import "github.com/freshet-db/freshet/sql/types"

// period is an operand of OVERLAPS. An open one has only one known end, which counts as its start.
type period struct {
	start, end    int64
	open, unknown bool
}

// overlapFunctions take each period as two times or timestamps, or as one and a length.
func overlapFunctions() []*Function {
	var family []*Function
	for _, t := range []sqlType[int64]{timeOfDay, timestamp, timestamptz} {
		for _, firstEnd := range kinds(t.kind, types.Interval) {
			for _, secondEnd := range kinds(t.kind, types.Interval) {
				family = append(family, rowwise("overlaps", kinds(t.kind, firstEnd, t.kind, secondEnd), boolean, overlaps).seeingNulls().zonedIf(t.kind))
			}
		}
	}
	return family
}

func periodOf(c *Call, from, to *types.Vector, row int) (period, error) {
	start, end := from.Words[row], to.Words[row]
	isLength := to.Type.Kind == types.Interval
	switch {
	case from.IsNull(row):
		return period{start: end, open: true, unknown: isLength || to.IsNull(row)}, nil
	case to.IsNull(row):
		return period{start: start, open: true}, nil
	case isLength && from.Type.Kind == types.Time:
		end = wrapClock(start + interval.get(to, row).Micros)
	case isLength:
		var err error
		if end, err = addSpan(start, interval.get(to, row), 1, c.zoneFor(from.Type.Kind)); err != nil {
			return period{}, err
		}
	}
	return period{start: min(start, end), end: max(start, end)}, nil
}

func overlaps(c *Call, row int) (bool, error) {
	earlier, err := periodOf(c, c.Args[0], c.Args[1], row)
	if err != nil {
		return false, err
	}
	later, err := periodOf(c, c.Args[2], c.Args[3], row)
	if later.start < earlier.start {
		earlier, later = later, earlier
	}
	switch {
	case err != nil:
		return false, err
	case earlier.unknown || later.unknown || earlier.open:
		return false, errNull
	case earlier.start < later.start && later.start < earlier.end:
		return true, nil
	case later.open:
		return false, errNull
	}
	return earlier.start == later.start, nil
}
