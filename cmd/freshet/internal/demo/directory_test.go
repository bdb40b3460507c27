package demo

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOnlyOldUneditedFilesAreRemoved(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d := Directory(t.TempDir())
	list := func() []string {
		paths, err := filepath.Glob(filepath.Join(d.Measurements(), "*"))
		check(err)
		return paths
	}
	check(d.Prepare())
	for second := range int64(keptFiles + 3) {
		check(d.drop(time.Unix(second, 0), false))
	}
	dropped := list()
	edited, added := dropped[1], filepath.Join(d.Measurements(), "0.csv")
	check(os.WriteFile(edited, []byte("mine"), 0o644))
	check(os.WriteFile(added, []byte("mine"), 0o644))

	check(d.removeOld())
	if got, want := list(), append([]string{added, edited}, dropped[3:]...); !slices.Equal(got, want) {
		t.Errorf("left %q, want %q", got, want)
	}
}
