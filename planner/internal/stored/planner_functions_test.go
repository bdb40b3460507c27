package stored_test

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	// Its functions are part of the vocabulary.
	_ "github.com/freshet-db/freshet/planner"
)

func TestFunctionsThatThePlannerMakesHaveRefs(t *testing.T) {
	// These serve only statements, never views: ON UPDATE columns, calls of services, and sequences.
	want := map[string]int{"internal/bind/generated.go": 1, "internal/bind/http_function.go": 1, "internal/bind/sequence.go": 1}
	made := regexp.MustCompile(`(functions\.Internal\()?(&functions\.Function\{|new\(functions\.Function\))`)
	got, planner := map[string]int{}, os.DirFS("../..")
	err := fs.WalkDir(planner, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(planner, path)
		for _, match := range made.FindAllSubmatch(source, -1) {
			if match[1] == nil {
				got[path]++
			}
		}
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("functions are made without functions.Internal in %v, want only %v (%v)", got, want, err)
	}
}
