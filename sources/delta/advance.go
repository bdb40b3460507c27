package delta

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// target is a version to go to.
type target struct {
	head
	// files has the files that may differ from the source's, with nil for one that is gone.
	files map[string]*delta.Add
	// rearranged is the writer's word that the rows are the same.
	rearranged bool
}

// advance goes to a version in one epoch. The rows of the files that went are
// set against those of the files that came, and only the difference is sent.
func (s *source) advance(next target) error {
	l, err := s.layoutOf(next.head)
	if err != nil {
		return atVersion(err, next.Version)
	}
	e := s.newEpoch(next.head, l)
	defer e.abort()
	replaced := s.layout != nil && next.Metadata.ID != s.head.Metadata.ID
	if replaced && s.settings.AppendOnly {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the Delta table at %s was replaced by another, and the source is append-only", s.table.Location).
			WithHint("Drop the source, and create it again.")
	}
	gone, come := s.compare(next.files, l)
	// Rejections have to move to the files that now hold their rows.
	rejected := slices.ContainsFunc(gone, func(name string) bool { return s.files[name].Rejected })
	if next.rearranged && s.settings.AppendOnly && l.digest == s.layout.digest && !rejected {
		// With no rows stored, the old files would have to be read again, and they may be vacuumed.
		for _, name := range gone {
			e.files[name] = nil
		}
		for _, name := range come {
			e.newFile(name, next.files[name])
		}
	} else {
		err = e.exchange(gone, come, next.files, replaced)
	}
	if err == nil {
		err = e.commit(fmt.Sprintf("version %d", next.Version))
	}
	return atVersion(err, next.Version)
}

func (s *source) layoutOf(next head) (*layout, error) {
	l, err := bind(s.def, next.Protocol, next.Metadata)
	if err == nil && s.layout != nil {
		err = l.checkFollows(s.layout)
	}
	return l, err
}

// compare returns the names of the files whose rows go, and of those whose rows
// come. Under a new layout these are all of them, which it adds to files.
func (s *source) compare(files map[string]*delta.Add, l *layout) (gone, come []string) {
	if s.layout != nil && s.layout.digest != l.digest {
		for name, f := range s.files {
			if _, named := files[name]; !named {
				files[name] = &f.Add
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, add := s.files[name], files[name]
		if f != nil && add != nil && f.is(add, l) {
			continue
		}
		if f != nil {
			gone = append(gone, name)
		}
		if add != nil {
			come = append(come, name)
		}
	}
	return gone, come
}

func (e *epoch) exchange(gone, come []string, adds map[string]*delta.Add, replaced bool) error {
	old := newLeavers(e.def.Memory)
	defer old.release()
	for _, name := range gone {
		// With nothing to set them against, rows need not be gathered.
		visit := func(rows *batch.Batch) error { return e.send(negated(rows)) }
		if len(come) > 0 {
			visit = func(rows *batch.Batch) error { old.add(rows, !replaced); return nil }
		}
		if err := e.forget(name, len(come) > 0 && !replaced, visit); err != nil {
			return err
		}
	}
	// A key must be free before it is taken again, and a change log may be in no order.
	waits := len(e.def.Key) > 0 && (old.any() || e.def.Envelope == "diff")
	arrivals := batch.NewPile(e.def.Memory)
	defer arrivals.Reset()
	for _, name := range come {
		f := e.newFile(name, adds[name])
		if f.Unfinished = e.next.Loading && !old.any() && !waits; f.Unfinished {
			continue
		}
		err := e.table.Scan(e.ctx, &e.nextLayout.Projection, &f.Add, 0, math.MaxInt64, func(piece delta.Piece) error {
			fresh := old.cancel(piece.Rows)
			if err := e.keep(name, f, piece); err != nil {
				return err
			}
			if !waits {
				return e.send(fresh)
			}
			arrivals.Add(fresh)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := old.retract(e.newBatch(), e.send); err != nil {
		return err
	}
	return arrivals.Each(e.send)
}

// atVersion says in which version of the table the trouble is.
func atVersion(err error, version int64) error {
	var told *sqlerr.Error
	if !errors.As(err, &told) || delta.Passing(err) {
		return err
	}
	placed := *told
	placed.Message = fmt.Sprintf("at version %d, %s", version, told.Message)
	if told.Code == sqlerr.UniqueViolation {
		// freshet.sources shows only the message.
		placed.Message, placed.Detail = placed.Message+": "+strings.TrimSuffix(told.Detail, "."), ""
	}
	return &placed
}
