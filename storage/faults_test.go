package storage

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func smallOptions(disk FS) Options {
	return Options{Dir: "data", FS: disk, Logger: slog.New(slog.DiscardHandler), Memory: 1 << 20, SmallFile: 1 << 10}
}

func payload(epoch int64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(epoch)}).Read(data)
	return data
}

// commitEpoch logs a record, and stores its size as state.
func commitEpoch(s *Store, at int64, size int) error {
	stage := s.NewStage()
	defer stage.Close()
	if err := stage.Add(func(dst []byte) []byte { return append(dst, payload(at, size)...) }); err != nil {
		return err
	}
	epoch := s.Begin(at)
	epoch.Log(1, stage)
	epoch.PutState(1, fmt.Append(nil, at), fmt.Append(nil, size))
	return epoch.Commit()
}

// readAll returns the last epoch, and fails the test if what is served is not what commitEpoch wrote up to it.
func readAll(t *testing.T, s *Store) (int64, error) {
	t.Helper()
	last, _, err := s.Counters()
	if err != nil {
		return 0, err
	}
	next, _ := s.LastCheckpoint()
	err = s.Replay(func(uint32) bool { return true }, func(at int64, _ uint32, record []byte) error {
		size, err := s.State(1, fmt.Append(nil, at))
		if next++; err == nil && (at != next || string(size) != fmt.Sprint(len(record)) || !bytes.Equal(record, payload(at, len(record)))) {
			t.Fatalf("epoch %d was served with %d bytes, for epoch %d with %s", at, len(record), next, size)
		}
		return err
	})
	if err == nil && next != last {
		t.Fatalf("the log ends at %d, not %d", next, last)
	}
	return last, err
}

func TestAnErrorAtAnyOperationIsReturnedAndLosesNothing(t *testing.T) {
	for _, lasting := range []bool{false, true} {
		for failAt, reached := int64(1), true; reached; failAt++ {
			disk := vfs.NewCrashableMem()
			var operations atomic.Int64
			failing := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
				// A lock that cannot be taken is waited for.
				if op.Kind == errorfs.OpLock {
					return nil
				}
				if n := operations.Add(1); n == failAt || lasting && n > failAt {
					return errorfs.ErrInjected
				}
				return nil
			}))
			acknowledged := int64(0)
			for range 2 {
				s, err := Open(smallOptions(failing))
				if err != nil {
					continue
				}
				last, err := readAll(t, s)
				for i := 0; i < 6 && err == nil; i++ {
					if last++; i == 3 {
						err = s.WriteCheckpoint(&Checkpoint{Epoch: last - 2, Records: map[string][]byte{}})
					}
					if err == nil {
						err = commitEpoch(s, last, 50_000+4_000*i)
					}
					if err == nil {
						acknowledged = last
					}
				}
				_ = s.Close()
			}
			reached = operations.Load() >= failAt
			s, err := Open(smallOptions(disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: int(failAt%3) * 50, RNG: rand.New(rand.NewPCG(1, uint64(failAt)))})))
			if err != nil {
				t.Fatalf("after operation %d failed: %v", failAt, err)
			}
			last, err := readAll(t, s)
			if must(t, s.Close()); err != nil || last < acknowledged || !reached && last != 12 {
				t.Fatalf("after operation %d failed, %d of %d epochs are there: %v", failAt, last, acknowledged, err)
			}
			if failAt > 60 {
				failAt += 2
			}
		}
	}
}

func filesOf(t *testing.T, disk FS, dir string) map[string][]byte {
	files := map[string][]byte{}
	names, err := disk.List(dir)
	must(t, err)
	for _, name := range names {
		path := disk.PathJoin(dir, name)
		info, err := disk.Stat(path)
		if must(t, err); info.IsDir() {
			for path, contents := range filesOf(t, disk, path) {
				files[path] = contents
			}
			continue
		}
		f, err := disk.Open(path)
		must(t, err)
		if files[path] = make([]byte, info.Size()); info.Size() > 0 {
			_, err = f.ReadAt(files[path], 0)
		}
		must(t, err)
		must(t, f.Close())
	}
	return files
}

func diskOf(t *testing.T, files map[string][]byte) FS {
	disk := vfs.NewMem()
	for path, contents := range files {
		must(t, disk.MkdirAll(disk.PathDir(path), 0o700))
		f, err := disk.Create(path, vfs.WriteCategoryUnspecified)
		must(t, err)
		_, err = f.Write(bytes.Clone(contents))
		must(t, err)
		must(t, f.Close())
	}
	return disk
}

func TestDamageIsReportedAndNeverServed(t *testing.T) {
	const epochs = 30
	disk := vfs.NewMem()
	for run := range int64(3) {
		s, err := Open(smallOptions(disk))
		must(t, err)
		for at := range int64(epochs / 3) {
			must(t, commitEpoch(s, run*epochs/3+at+1, map[bool]int{true: 70_000, false: 500}[at == 4]))
		}
		must(t, s.Close())
	}
	files, reported := filesOf(t, disk, "data"), map[string]int{}
	try := func(path, how string) {
		damaged := diskOf(t, files)
		s, err := Open(smallOptions(damaged))
		last := int64(0)
		if err == nil {
			last, err = readAll(t, s)
			must(t, s.Close())
		} else {
			for path, contents := range files {
				if now := filesOf(t, damaged, "data")[path]; !bytes.Equal(now, contents) && !strings.Contains(how, "FORMAT") {
					t.Fatalf("%s: %s was changed", how, path)
				}
			}
		}
		if err == nil {
			if last != epochs {
				t.Fatalf("%s: opened with %d epochs", how, last)
			}
			return
		}
		name, worded := disk.PathBase(path), sqlerr.From(err)
		kind := strings.Trim(strings.Split(name, ".0")[0], "0123456789-")
		named := strings.Contains(worded.Message, strings.Split(name, ".0")[0]) || strings.Contains(worded.Message, strings.TrimSuffix(name, ".sst")) ||
			strings.HasSuffix(how, "removed") && strings.Contains(worded.Message, kind) || kind == "MANIFEST" && strings.Contains(worded.Message, ".sst")
		if reported[kind]++; kind != "FORMAT" && (!named || worded.Code != sqlerr.DataCorrupted || worded.Hint == "") {
			t.Errorf("%s: %s: %v", how, worded.Code, err)
		}
	}
	for path, whole := range filesOf(t, disk, "data") {
		for at := len(whole) - 1; at >= 0; at -= 1 + len(whole)/12 {
			files[path] = bytes.Clone(whole)
			files[path][at] ^= 0x10
			try(path, fmt.Sprintf("%s flipped at %d", path, at))
			files[path] = whole[:at]
			try(path, fmt.Sprintf("%s cut at %d", path, at))
		}
		delete(files, path)
		try(path, path+" removed")
		files[path] = whole
	}
	for path := range files {
		if strings.HasPrefix(path, "data/store/") {
			delete(files, path)
		}
	}
	try("data/store", "store removed")
	for _, kind := range []string{".log", ".sst", "MANIFEST", "OPTIONS", "marker.manifest", "marker.format-version", "FORMAT", "COMMITS", "store", ""} {
		if reported[kind] == 0 {
			t.Errorf("no damage to %q was reported: %v", kind, reported)
		}
	}
}

func TestALostLogIsMissedAmongLaterOnes(t *testing.T) {
	// Pebble cannot finish a flush, so every log is still needed.
	disk, flush := vfs.NewCrashableMem(), make(chan struct{})
	s, err := Open(smallOptions(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasSuffix(op.Path, ".sst") {
			<-flush
		}
		return nil
	}))))
	must(t, err)
	must(t, commitEpoch(s, 1, 100))
	_, err = s.db.AsyncFlush()
	must(t, err)
	must(t, commitEpoch(s, 2, 100))
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	close(flush)
	must(t, s.Close())
	must(t, crashed.Remove("data/store/000002.log"))
	if _, err := Open(smallOptions(crashed)); err == nil || !strings.Contains(err.Error(), "lost 1 of its 2 commits") {
		t.Fatal(err)
	}
}

func writeFile(s *Store, size int) (store.File, error) {
	f := s.Create()
	for ; size > 0; size -= 64 << 10 {
		if _, err := f.Write(make([]byte, min(size, 64<<10))); err != nil {
			f.Release()
			return nil, err
		}
	}
	return f, nil
}
