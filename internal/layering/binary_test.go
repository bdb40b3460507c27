package layering

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheProductHasNoFakeKafka(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", module+"cmd/freshet", module+"freshettest").Output()
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(listing), "github.com/twmb/franz-go") {
		t.Error("the product depends on franz-go, which is for tests and benchmarks")
	}
}
