package storage

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/dataflow/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, disk FS) *Store {
	s, err := Open(Options{Dir: "data", FS: disk, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// stageOf has a record for each letter, large enough that two go to disk.
func stageOf(t *testing.T, s *Store, letters string) *Stage {
	stage := s.NewStage()
	for _, letter := range []byte(letters) {
		must(t, stage.Add(func(dst []byte) []byte { return append(dst, bytes.Repeat([]byte{letter}, 8*defaultSmallFile)...) }))
	}
	return stage
}

func replayed(t *testing.T, s *Store) (log []string) {
	must(t, s.Replay(func(relation uint32) bool { return relation != 9 }, func(epoch int64, relation uint32, record []byte) error {
		log = append(log, fmt.Sprintf("%d:%d:%c", epoch, relation, record[0]))
		return nil
	}))
	return log
}

func TestOnlyCommittedStagesSurviveACrash(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := open(t, disk)
	stageOf(t, s, "xyz")
	epoch, committed := s.Begin(10), stageOf(t, s, "abc")
	epoch.Log(1, committed)
	epoch.Log(9, stageOf(t, s, "u"))
	epoch.Log(2, stageOf(t, s, "d"))
	must(t, epoch.Commit())
	committed.Close()

	s = open(t, disk.CrashClone(vfs.CrashCloneCfg{}))
	epoch = s.Begin(11)
	epoch.Log(1, stageOf(t, s, "ef"))
	must(t, epoch.Commit())
	stageOf(t, s, "vw").Close()
	if got, want := replayed(t, s), []string{"10:1:a", "10:1:b", "10:1:c", "10:2:d", "11:1:e", "11:1:f"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	expectFiles(t, s, 2)
}

func expectFiles(t *testing.T, s *Store, want int) {
	t.Helper()
	names, err := s.fs.List("data/files")
	if must(t, err); len(names) != want {
		t.Fatalf("the files are %v, want %d", names, want)
	}
}

func TestACheckpointCutsTheLogAndKeepsOnlyItsOwnFiles(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := open(t, disk)
	fileOf := func(size int) store.File {
		f := s.Create()
		_, err := f.Write(bytes.Repeat([]byte{'f'}, size))
		must(t, err)
		return f
	}
	for at, letters := range []string{"ab", "c", "de"} {
		epoch, stage := s.Begin(int64(at+1)), stageOf(t, s, letters)
		epoch.Log(1, stage)
		stage.Close()
		must(t, epoch.Commit())
	}
	first, small, large := fileOf(2*defaultSmallFile), fileOf(3), fileOf(2*defaultSmallFile)
	must(t, s.WriteCheckpoint(&Checkpoint{Epoch: 1, Records: map[string][]byte{"a": {1}, "b": {2}}, Files: []store.File{first, small}}))
	first.Release()
	s.dropSpares(false)
	expectFiles(t, s, 3)
	must(t, s.WriteCheckpoint(&Checkpoint{Epoch: 2, Records: map[string][]byte{"b": {3}}, Files: []store.File{small, large}}))
	expectFiles(t, s, 2)

	s = open(t, disk.CrashClone(vfs.CrashCloneCfg{}))
	expectFiles(t, s, 2)
	if epoch, records := s.LastCheckpoint(); epoch != 2 || fmt.Sprint(records) != "map[b:[3]]" || fmt.Sprint(replayed(t, s)) != "[3:1:d 3:1:e]" {
		t.Fatalf("got epoch %d with %v, then %v", epoch, records, replayed(t, s))
	}
	for _, written := range []store.File{small, large} {
		f, err := s.Open(written.Name())
		must(t, err)
		contents := make([]byte, written.Size())
		_, err = f.ReadAt(contents, 0)
		if must(t, err); bytes.Count(contents, []byte{'f'}) != len(contents) {
			t.Errorf("file %d has other contents", f.Name())
		}
	}
	if _, err := s.Open(first.Name()); err == nil {
		t.Error("a file of the earlier checkpoint is still there")
	}
}

func TestOpenWaitsForALockThatIsAboutToBeReleased(t *testing.T) {
	disk := vfs.NewMem()
	dying, _, err := claimDirectory(disk, "data")
	must(t, err)
	time.AfterFunc(50*time.Millisecond, func() { _ = dying.Close() })
	open(t, disk)
}

func TestDeletingAnObjectDeletesOnlyItsState(t *testing.T) {
	s := open(t, vfs.NewMem())
	epoch := s.Begin(1)
	for _, id := range []uint32{254, 255, 256} {
		epoch.PutObject(id, []byte("record"))
		epoch.PutState(id, []byte{0xff}, []byte("value"))
	}
	epoch.UseObjectID(256)
	epoch.DeleteObject(255)
	must(t, epoch.Commit())
	var left []string
	must(t, s.Catalog(func(id uint32, _ []byte) error {
		return s.ScanState(id, []byte{0xff}, func(_, value []byte) error {
			left = append(left, fmt.Sprint(id, " ", string(value)))
			return nil
		})
	}))
	gone, err := s.State(255, []byte{0xff})
	must(t, err)
	last, object, err := s.Counters()
	if must(t, err); !slices.Equal(left, []string{"254 value", "256 value"}) || gone != nil || last != 1 || object != 256 {
		t.Fatalf("left %v and %q, at epoch %d and object %d", left, gone, last, object)
	}
}

func TestAnAbandonedFileGoesThoughASmallOneHasTakenItsName(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := open(t, disk)
	small := s.Create()
	_, err := small.Write([]byte("small"))
	must(t, err)
	must(t, s.WriteCheckpoint(&Checkpoint{Epoch: 1, Records: map[string][]byte{}, Files: []store.File{small}}))
	// As when a crash has undone its removal.
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	must(t, crashed.MkdirAll("data/files", 0o700))
	abandoned, err := crashed.Create(small.(*file).path(), vfs.WriteCategoryUnspecified)
	must(t, err)
	must(t, abandoned.Close())
	open(t, crashed)
	if names, err := crashed.List("data/files"); err != nil || len(names) > 0 {
		t.Fatalf("%v are left (%v)", names, err)
	}
}
