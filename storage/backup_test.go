package storage

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/dataflow/store"
)

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

func unamended(*Store) error { return nil }

func TestABackupIsOfOneMomentWhileCheckpointsDropItsFiles(t *testing.T) {
	s, err := Open(smallOptions(vfs.NewMem()))
	must(t, err)
	defer s.Close()
	last := int64(0)
	advance := func(size int) store.File {
		last++
		must(t, commitEpoch(s, last, 70_000))
		run, err := writeFile(s, size)
		must(t, err)
		defer run.Release()
		must(t, s.WriteCheckpoint(&Checkpoint{Epoch: last - 1, Records: map[string][]byte{"at": {byte(last)}}, Files: []store.File{run}}))
		return run
	}
	advance(10)
	run := advance(600_000)
	var backup bytes.Buffer
	epoch, err := s.Backup(writerFunc(func(data []byte) (int, error) {
		advance(5000)
		return backup.Write(data)
	}))
	must(t, err)
	s.dropSpares(false)
	expectFiles(t, s, 2)

	disk := vfs.NewCrashableMem()
	must(t, Restore(smallOptions(disk), bytes.NewReader(backup.Bytes()), unamended))
	restored := open(t, disk.CrashClone(vfs.CrashCloneCfg{}))
	found, err := readAll(t, restored)
	must(t, err)
	f, err := restored.Open(run.Name())
	if _, records := restored.LastCheckpoint(); err != nil || found != 2 || epoch != 2 || records["at"][0] != 2 || f.Size() != 600_000 {
		t.Fatalf("epoch %d was restored as %d, with %v: %v", epoch, found, records, err)
	}
	if err := Restore(smallOptions(disk), bytes.NewReader(backup.Bytes()), unamended); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Fatal(err)
	}

	// A damaged backup leaves the directory ready for another, and a crash one that does not open.
	disk = vfs.NewCrashableMem()
	for at := backup.Len() - 1; at > 0; at /= 3 {
		flipped := bytes.Clone(backup.Bytes())
		flipped[at] ^= 1
		for _, damaged := range [][]byte{flipped, backup.Bytes()[:at]} {
			if err := Restore(smallOptions(disk), bytes.NewReader(damaged), unamended); err == nil || !strings.Contains(err.Error(), "the backup") {
				t.Fatalf("at %d: %v", at, err)
			}
		}
	}
	must(t, Restore(smallOptions(disk), iotest.HalfReader(&backup), func(*Store) error {
		if _, err := Open(smallOptions(disk.CrashClone(vfs.CrashCloneCfg{}))); err == nil || !strings.Contains(err.Error(), "has not finished") {
			t.Error(err)
		}
		return nil
	}))
}

func TestABackupRefusesADamagedFile(t *testing.T) {
	disk := vfs.NewMem()
	s := open(t, disk)
	must(t, commitEpoch(s, 1, 2<<20))
	f, err := disk.OpenReadWrite("data/files/0000000000000001", vfs.WriteCategoryUnspecified)
	must(t, err)
	_, err = f.WriteAt([]byte("damage"), 1000)
	must(t, err)
	if _, err := s.Backup(io.Discard); err == nil || !strings.Contains(err.Error(), "0000000000000001 is damaged") {
		t.Fatal(err)
	}
}
