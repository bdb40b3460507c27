package storage

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// quotaFS is a disk of some size, of which others use a part.
type quotaFS struct {
	FS
	size   int64
	others atomic.Int64
	mutex  sync.Mutex
}

func (q *quotaFS) used(dir string) (bytes int64) {
	names, _ := q.List(dir)
	for _, name := range names {
		if info, err := q.Stat(q.PathJoin(dir, name)); err == nil && info.IsDir() {
			bytes += q.used(q.PathJoin(dir, name))
		} else if err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func (q *quotaFS) free() int64 { return max(q.size-q.others.Load()-q.used("data"), 0) }

func (q *quotaFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: uint64(q.size), AvailBytes: uint64(q.free())}, nil
}

func (q *quotaFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := q.FS.Create(name, category)
	return &quotaFile{f, q}, err
}

func (q *quotaFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := q.Remove(from); err != nil {
		return nil, err
	}
	return q.Create(to, category)
}

type quotaFile struct {
	vfs.File
	disk *quotaFS
}

// Write writes as much as fits.
func (f *quotaFile) Write(data []byte) (int, error) {
	f.disk.mutex.Lock()
	defer f.disk.mutex.Unlock()
	n, err := f.File.Write(data[:min(int64(len(data)), f.disk.free())])
	if n < len(data) {
		err = syscall.ENOSPC
	}
	return n, err
}

func expectFull(t *testing.T, err error) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != sqlerr.DiskFull {
		t.Fatalf("got %v, want a full disk", err)
	}
}

func awaitRoom(t *testing.T, s *Store) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); s.CheckRoom() != nil; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(s.CheckRoom())
		}
	}
}

func TestAFullDiskRefusesWritesUntilACheckpointFreesIt(t *testing.T) {
	for _, size := range []int{40_000, 300_000} {
		disk := &quotaFS{FS: vfs.NewMem(), size: 16 << 20}
		s, err := Open(smallOptions(disk))
		must(t, err)
		last := int64(0)
		for err == nil {
			if err = s.CheckRoom(); err == nil {
				err = commitEpoch(s, last+1, size)
			}
			if err == nil {
				last++
			}
		}
		if expectFull(t, errors.Join(err, s.Err())); s.Err() != nil || last*int64(size) < disk.size/3 {
			t.Fatalf("full after %d epochs: %v", last, s.Err())
		}
		_, err = writeFile(s, int(disk.size))
		expectFull(t, err)
		must(t, s.Close())

		s, err = Open(smallOptions(disk))
		must(t, err)
		if found, err := readAll(t, s); err != nil || found != last {
			t.Fatalf("%d of %d epochs: %v", found, last, err)
		}
		run, err := writeFile(s, 200_000)
		must(t, err)
		must(t, s.WriteCheckpoint(&Checkpoint{Epoch: last, Records: map[string][]byte{}, Files: []store.File{run}}))
		awaitRoom(t, s)
		must(t, commitEpoch(s, last+1, size))
		must(t, s.Close())
	}
}

func TestBallastKeepsAStoreGoingWhenOthersFillTheDisk(t *testing.T) {
	disk := &quotaFS{FS: vfs.NewMem(), size: 64 << 20}
	s, err := Open(smallOptions(disk))
	must(t, err)
	must(t, commitEpoch(s, 1, 1000))
	held := disk.used("data/ballast")
	if held != leastBallast {
		t.Fatalf("a new store holds %d bytes of ballast", held)
	}
	fill := func() { disk.others.Add(disk.free()) }
	fill()
	must(t, commitEpoch(s, 2, 10_000))
	expectFull(t, s.CheckRoom())
	fill()
	run, err := writeFile(s, 100_000)
	must(t, err)
	run.Release()
	must(t, s.Close())

	fill()
	s, err = Open(smallOptions(disk))
	must(t, err)
	expectFull(t, s.CheckRoom())
	disk.others.Store(0)
	if must(t, s.CheckRoom()); disk.used("data/ballast") != held {
		t.Fatalf("the ballast is back to %d bytes of %d", disk.used("data/ballast"), held)
	}

	// Past the ballast, the store fails and keeps what it acknowledged.
	last := int64(2)
	for fill(); commitEpoch(s, last+1, 10_000) == nil; fill() {
		last++
	}
	<-s.Failed()
	expectFull(t, s.Err())
	must(t, s.Close())
	disk.others.Store(0)
	if found, err := readAll(t, open(t, disk)); err != nil || found != last || last < 5 {
		t.Fatalf("%d of %d epochs: %v", found, last, err)
	}
}
