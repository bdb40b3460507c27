package arrangement

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/store"
)

// visibleRuns returns, under runsMutex, the runs that make up the state as of a version.
func (a *Arrangement) visibleRuns(version uint64) []*run {
	count := len(a.runs)
	for count > 0 && a.runs[count-1].version > version {
		count--
	}
	return a.runs[:count]
}

// replaceRuns puts a run, which may be nil, in place of some, with runsMutex held.
func (a *Arrangement) replaceRuns(first, end int, with *run) {
	for _, r := range a.runs[first:end] {
		r.release(a.disk)
	}
	// Scans tell by the slice whether it has changed, so it is never changed in place.
	runs := slices.Clone(a.runs[:first])
	if with != nil {
		runs = append(runs, with)
	}
	a.runs = append(runs, a.runs[end:]...)
}

// DiskBytes returns the size of a's runs.
func (a *Arrangement) DiskBytes() (bytes int64) {
	a.runsMutex.RLock()
	defer a.runsMutex.RUnlock()
	for _, r := range a.runs {
		bytes += r.file.Size()
	}
	return bytes
}

// Stored returns the runs as of a version at which a has been flushed, and a reference to each one's file.
func (a *Arrangement) Stored(version uint64) (runs []StoredRun, files []store.File) {
	a.runsMutex.RLock()
	defer a.runsMutex.RUnlock()
	for _, r := range a.visibleRuns(version) {
		r.file.Retain()
		runs, files = append(runs, r.StoredRun), append(files, r.file)
	}
	return runs, files
}

// Restore gives a new arrangement the runs of a checkpoint, as of a version. It reads none of them.
func (a *Arrangement) Restore(runs []StoredRun, version uint64) error {
	for _, stored := range runs {
		f, err := a.disk.Store.Open(stored.File)
		if err != nil {
			return err
		}
		a.runs = append(a.runs, &run{StoredRun: stored, file: f, version: version})
	}
	a.frozen, a.flushed = version, version
	for i := range a.shards {
		a.shards[i].evicted = len(runs) > 0
	}
	return nil
}

// Release lets go of the runs of an arrangement that has no more readers.
func (a *Arrangement) Release() {
	a.runsMutex.Lock()
	defer a.runsMutex.Unlock()
	a.replaceRuns(0, len(a.runs), nil)
}

// Runs returns how many a has.
func (a *Arrangement) Runs() int {
	a.runsMutex.RLock()
	defer a.runsMutex.RUnlock()
	return len(a.runs)
}
