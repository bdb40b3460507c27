package postgres

import (
	"context"
	"errors"
	"slices"
)

// The stream names columns as they were called at the time, and two may have swapped names and swapped them
// back since. Their places in a tuple show that: columns are added only at the end, so a place can only fall.

// places returns those of some columns, or nil for a partitioned table, whose parts have
// orders of their own. Whether generated columns take a place depends on the publication.
func (r *relation) places(columns []attribute, countGenerated bool) (places []int) {
	root := r.Parts[0]
	if root.Kind == partitioned || root.Published == nil {
		return nil
	}
	sent := slices.DeleteFunc(slices.Clone(r.Columns), func(a attribute) bool {
		return a.Generated && !countGenerated || root.Published.Attnames != nil && !slices.Contains(root.Published.Attnames, a.Name)
	})
	for _, a := range columns {
		places = append(places, slices.Index(sent, a))
	}
	return places
}

var errMisnamed = errors.New("another column had the name of one of the source's for a while")

// checkPlaces makes a target unreadable if its places cannot be those of the source's columns.
func (d *decoder) checkPlaces(ctx context.Context, t *target) error {
	// An earlier column may have been dropped since the last check.
	if anyLess(t.places, t.shape.Load().least) {
		if err := d.recheck(ctx, d.xid); err != nil {
			return err
		}
	}
	if anyLess(t.places, t.shape.Load().least) || anyLess(t.greatest, t.places) {
		t.unreadable = errMisnamed
	} else if t.greatest != nil && d.wants(t.table) {
		t.greatest = t.places
	}
	return nil
}

func anyLess(a, b []int) bool {
	for i := range min(len(a), len(b)) {
		if a[i] < b[i] {
			return true
		}
	}
	return false
}
