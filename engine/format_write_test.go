//go:build !invariants

package engine

import (
	"flag"
	"os"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var writesSecondFormat = flag.Bool("write-format2", false, "make testdata/format2 anew")

// The invariants tag would give it pages of another size than users' directories have.
func TestWriteTheSecondFormat(t *testing.T) {
	if !*writesSecondFormat {
		t.Skip("it runs with -write-format2")
	}
	disk := vfs.NewMem()
	openScripted(t, "data", Testing{FS: disk, SmallBuffers: true, CheckpointEvery: -1}, 0).play()
	if err := os.RemoveAll(secondFormat); err != nil {
		t.Fatal(err)
	}
	if _, err := vfs.Clone(disk, vfs.Default, "data", secondFormat); err != nil {
		t.Fatal(err)
	}
}
