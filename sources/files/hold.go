package files

import (
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch/spill"
)

var errEnoughRejections = errors.New("enough rejections")

// vet decodes without effect on the rows, and holds the file back if any record
// is rejected or repeats a key of the file.
func (r *reading) vet() (held bool, err error) {
	const mostListed = 1000
	var rejections []rejection
	lines := &spill.Table{Memory: r.memory}
	defer lines.Reset()
	d, err := r.decode(func(_ decoder, c *chunk, _ bool) error {
		if rejections = append(rejections, c.rejections...); r.keys != nil && r.layout.isPlain() {
			rejections = append(rejections, r.repeatedKeys(c, lines)...)
			if err := r.keys.claims.relieve(); err != nil {
				return err
			}
		}
		if len(rejections) >= mostListed {
			return errEnoughRejections
		}
		return nil
	})
	if errors.Is(err, errEnoughRejections) {
		err = nil
	}
	if err != nil || len(rejections) == 0 {
		return false, err
	}
	if err := r.hold(r.file, rejections[:min(len(rejections), mostListed)]); err != nil {
		return true, err
	}
	r.record(!d.Unfinished())
	if r.endWait(r.file.path()); d.Unfinished() {
		r.awaitWriter(r.file.path(), unfinished, r.activity)
	}
	return true, nil
}

func (r *reading) repeatedKeys(c *chunk, lines *spill.Table) (twins []rejection) {
	_, first := r.start()
	stays := func(old claim) bool { return old.file == r.file.id && old.chunk < first }
	for row, line := range c.lines {
		key := r.keys.keyOf(&r.layout, c.rows, row)
		hash := xxh3.HashString128(key)
		seen := lines.Get(hash)
		earlier, repeated := seen[0], seen[1] != 0
		claims := r.keys.claims.of(key)
		if i := slices.IndexFunc(claims, stays); i >= 0 {
			earlier, repeated = claims[i].line, true
		}
		if repeated {
			twins = append(twins, r.twin(c.rows, row, location(c.path, line), location(c.path, earlier)))
		} else {
			lines.Set(hash, spill.Value{line, 1})
		}
	}
	return twins
}

// hold lists why a file's present version is not read, and leaves its rows.
func (s *source) hold(f *file, rejections []rejection) error {
	if err := s.checkPolicy(rejections); err != nil {
		return err
	}
	if s.pending.relist(f.Held, rejections) {
		f.Held, f.Trusted = rejections, false
		s.pending.save(f)
	}
	return nil
}
