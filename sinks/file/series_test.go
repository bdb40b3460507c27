package file

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

const asParts = "format=csv envelope=inserts "

func TestAPartWhoseStateWasLostIsNotWrittenAgain(t *testing.T) {
	s, err := create(t, "out/", "n int4", asParts)
	s.must(err)
	// The first part is a snapshot, and the one after a crash takes its place.
	_, err = s.deliver(10, 1, "0")
	s.must(err)
	s.must(s.reopen())
	s.commit(11, 1, "1")
	_, err = s.deliver(20, 1, "2")
	s.must(err)
	s.must(s.reopen())
	s.must(s.write(20, 1, "2"))
	s.commit(30, 1, "3")
	s.commit(40, -1, "3")
	s.wantFiles("part-0000000000000000.csv", "n\n1\n", "part-0000000000000020.csv", "n\n2\n", "part-0000000000000030.csv", "n\n3\n")
}

func TestAPartThatArrivesAfterItWasGivenUpIsRemoved(t *testing.T) {
	s, err := create(t, "out/", "n int4", asParts)
	s.must(err)
	s.commit(10, 1, "1")
	s.must(s.reopen())
	s.must(os.WriteFile(s.def.Address+"part-0000000000000020.csv", []byte("n\n2\n"), 0o666))
	s.must(s.write(20, 1, "2"))
	s.commit(30, 1, "3")
	s.wantFiles("part-0000000000000000.csv", "n\n1\n", "part-0000000000000030.csv", "n\n2\n3\n")
}

func TestIfExistsAmongParts(t *testing.T) {
	directory := t.TempDir()
	run := func(with string, epoch int64, value string) *sink {
		s, err := create(t, directory, "n int4", asParts+with)
		s.must(err)
		s.commit(epoch, 1, value)
		return s
	}
	run("", 10, "1").commit(20, 1, "2")
	run("if_exists=append", 30, "3").wantFiles(
		"part-0000000000000000.csv", "n\n1\n", "part-0000000000000020.csv", "n\n2\n", "part-0000000000000021.csv", "n\n3\n")
	_, err := create(t, directory, "n int4", asParts)
	wantError(t, err, "already holds data")
	_, err = create(t, directory, "m int4", asParts+"if_exists=append")
	wantError(t, err, "does not begin with m")
	if err := os.WriteFile(filepath.Join(directory, "part-1.csv"), []byte("not ours"), 0o666); err != nil {
		t.Fatal(err)
	}
	run("if_exists=replace", 40, "4").wantFiles("part-0000000000000000.csv", "n\n4\n", "part-1.csv", "not ours")
}

func TestParquetIsAppendedOnlyToItsOwnColumns(t *testing.T) {
	s, err := create(t, "out.parquet", "n int4", "envelope=inserts")
	s.must(err)
	s.commit(10, 1, "1")
	_, err = create(t, s.def.Address, "n text", "envelope=inserts if_exists=append")
	wantError(t, err, "its columns are (n integer), and the sink's are (n text)")
	s, err = create(t, s.def.Address, "n int4", "envelope=inserts if_exists=append")
	s.must(err)
	s.commit(20, 1, "2")
	_, err = os.Stat(filepath.Join(filepath.Dir(s.def.Address), "out_part-0000000000000001.parquet"))
	s.must(err)
}

func TestASnapshotReplacesItsFileWhole(t *testing.T) {
	s, err := create(t, "out.csv", "n int4", "envelope=snapshot")
	s.must(err)
	s.commit(10, 2, "1")
	s.must(os.Chmod(s.def.Address, 0o600))
	reader, err := os.Open(s.def.Address)
	s.must(err)
	defer reader.Close()
	s.commit(20, 1, "2")
	s.wantFiles("out.csv", "n\n2\n")
	if old, err := io.ReadAll(reader); err != nil || string(old) != "n\n1\n1\n" {
		t.Errorf("a reader of the old file got %q, %v", old, err)
	}
	if info, err := os.Stat(s.def.Address); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the permissions are lost: %v, %v", info.Mode(), err)
	}
	_, err = s.writer.Commit()
	s.must(err)
	s.wantFiles("out.csv", "n\n")
}

func TestUpsertNamesAKeyThatTwoRowsHave(t *testing.T) {
	s, err := create(t, "out.csv", "k numeric, v text", "envelope=upsert")
	s.must(err)
	s.commit(10, 1, "1", "a")
	s.must(s.write(20, 1, "1", "b"))
	wantError(t, s.write(20, 1, "1.0", "c"), "two rows have the key (k)=(1.0)")
	s.must(s.reopen())
	wantError(t, s.write(20, 2, "2", "c"), "two rows have the key (k)=(2)")
	s.wantFiles("out.csv", "k,v\n1,a\n")
}
