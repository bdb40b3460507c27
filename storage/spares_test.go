package storage

import (
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// logSealed commits an epoch, and returns the path of its file.
func logSealed(t *testing.T, s *Store, at int64, letters string) string {
	epoch, stage := s.Begin(at), stageOf(t, s, letters)
	defer stage.Close()
	must(t, stage.Seal())
	epoch.Log(1, stage)
	must(t, epoch.Commit())
	return stage.file.path()
}

func cutLog(t *testing.T, s *Store, at int64) {
	must(t, s.WriteCheckpoint(&Checkpoint{Epoch: at, Records: map[string][]byte{}}))
}

func TestTheFilesOfACutLogAreWrittenOver(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := open(t, disk)
	first := logSealed(t, s, 1, "abc")
	for i, c := range []struct {
		letters string
		want    []string
	}{{"de", []string{"2:1:d", "2:1:e"}}, {"fghi", []string{"3:1:f", "3:1:g", "3:1:h", "3:1:i"}}} {
		cutLog(t, s, int64(i+1))
		if path := logSealed(t, s, int64(i+2), c.letters); path != first {
			t.Fatalf("%s was written, not %s", path, first)
		}
		if got := replayed(t, open(t, disk.CrashClone(vfs.CrashCloneCfg{}))); !slices.Equal(got, c.want) {
			t.Fatalf("got %v, want %v", got, c.want)
		}
	}
	cutLog(t, s, 3)
	expectFiles(t, s, 1)
	expectFiles(t, open(t, disk.CrashClone(vfs.CrashCloneCfg{})), 0)
}

func TestTheFormerRecordsOfASpareAreNeverReplayed(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := open(t, disk)
	path := logSealed(t, s, 1, "ab")
	former := filesOf(t, disk, "data")[path]
	cutLog(t, s, 1)
	logSealed(t, s, 2, "cd")
	files := filesOf(t, disk, "data")
	files[path] = former
	err := open(t, diskOf(t, files)).Replay(func(uint32) bool { return true }, func(_ int64, _ uint32, record []byte) error {
		t.Errorf("a record of %c was replayed", record[0])
		return nil
	})
	if err == nil || sqlerr.From(err).Code != sqlerr.DataCorrupted {
		t.Fatalf("got %v", err)
	}
}

func TestSparesGoWhenNoneIsUsed(t *testing.T) {
	s := open(t, vfs.NewMem())
	s.spares.life = time.Millisecond
	path := logSealed(t, s, 1, "ab")
	cutLog(t, s, 1)
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		if _, err := s.fs.Stat(path); err != nil {
			return
		} else if time.Since(began) > time.Minute {
			t.Fatal(path, "is still there")
		}
	}
}
