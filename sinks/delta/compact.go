package delta

import (
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/freshet-db/freshet/internal/delta"
)

// mergedFiles of about one size become one, so a row is rewritten only as often
// as the logarithm of a file's size.
const mergedFiles = 8

// smallFiles returns files of the sink's own that are due to be merged, oldest first.
func (w *writer) smallFiles() (due []*dataFile) {
	tiers := map[int][]*dataFile{}
	for _, f := range slices.Backward(w.liveFiles()) {
		if w.owns(f.add.Path) && f.add.Tags[fullTag] == "" && f.rows < w.fileRows()/2 && f.add.Size < w.fileBytes()/2 {
			tier := (bits.Len64(uint64(f.rows)) + 2) / 3
			tiers[tier] = append(tiers[tier], f)
		}
	}
	for _, tier := range slices.Sorted(maps.Keys(tiers)) {
		if len(tiers[tier]) >= mergedFiles {
			due = append(tiers[tier], due...)
		}
	}
	return due
}

// planCompaction proposes a commit that changes no row, which readers of changes may skip.
func (w *writer) planCompaction(p *proposal) error {
	merged, now := w.newFileWriter(ownPrefix, false), time.Now().UnixMilli()
	defer func() { p.written = merged.done }()
	p.operation = "OPTIMIZE"
	for _, f := range w.smallFiles() {
		if err := w.read(f, merged.write); err != nil {
			return err
		}
		p.actions = append(p.actions, delta.Action{Remove: f.add.Removal(now, false)})
	}
	err := merged.finish()
	for _, f := range merged.done {
		p.actions = append(p.actions, delta.Action{Add: f.add})
	}
	return err
}
