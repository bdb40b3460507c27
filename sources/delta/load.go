package delta

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/freshet-db/freshet/internal/delta"
)

// A load is committed in pieces of at most about so many bytes of rows.
const loadBytes = 8 << 20

// skipBeforeStart takes the files of the version before start_version as read.
func (s *source) skipBeforeStart(latest *delta.Snapshot) error {
	before, err := s.table.Snapshot(s.ctx, s.start-1, delta.ForReading)
	if err != nil {
		return err
	}
	// The columns were matched to the latest schema. With no anchor, this head leads nowhere but to a jump.
	next := headOf(latest)
	next.Anchor = delta.Anchor{}
	l, err := s.layoutOf(next)
	if err != nil {
		return err
	}
	e := s.newEpoch(next, l)
	defer e.abort()
	for name, add := range before.Files {
		f := e.newFile(name, add)
		f.Skipped, f.Stored = true, false
	}
	return e.commit(fmt.Sprintf("version %d", before.Version))
}

// finishLoad reads the files that are unfinished, from where they were left.
func (s *source) finishLoad() error {
	if !s.head.Loading {
		return nil
	}
	var names []string
	var rows int64
	for name, f := range s.files {
		if rows += f.Read; f.Unfinished {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	e, begun := s.newEpoch(s.head, s.layout), time.Now()
	defer func() { e.abort() }()
	for i, name := range names {
		f := *s.files[name]
		err := s.table.Scan(s.ctx, &s.layout.Projection, &f.Add, f.Read, math.MaxInt64, func(piece delta.Piece) error {
			rows += piece.Next - f.Read
			if err := e.keep(name, &f, piece); err != nil {
				return err
			}
			if err := e.send(piece.Rows); err != nil || e.bytes < s.def.Memory.Buffer(loadBytes) && time.Since(begun) < s.settings.CommitInterval {
				return err
			}
			e.files[name] = new(f)
			err := e.commit(fmt.Sprintf("version %d: file %d of %d, %d rows", s.head.Version, len(s.files)-len(names)+i+1, len(s.files), rows))
			e, begun = s.newEpoch(s.head, s.layout), time.Now()
			return err
		})
		if err != nil {
			return atVersion(err, s.head.Version)
		}
		f.Unfinished = false
		e.files[name] = &f
	}
	e.next.Loading = false
	return atVersion(e.commit(fmt.Sprintf("version %d", s.head.Version)), s.head.Version)
}
