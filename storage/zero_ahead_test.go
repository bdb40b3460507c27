package storage

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestMostCommitsLeaveTheLogsLengthAlone(t *testing.T) {
	const epochs = 200
	disk := vfs.NewCrashableMem()
	s, lengths := open(t, disk), map[int]bool{}
	for at := range int64(epochs) {
		must(t, commitEpoch(s, at+1, 100))
		for path, contents := range filesOf(t, disk, "data") {
			if strings.HasSuffix(path, ".log") {
				lengths[len(contents)] = true
			}
		}
	}
	if len(lengths) > epochs/10 {
		t.Errorf("the log has had %d lengths", len(lengths))
	}
	if found, err := readAll(t, open(t, disk.CrashClone(vfs.CrashCloneCfg{}))); err != nil || found != epochs {
		t.Fatalf("%d epochs: %v", found, err)
	}
}
