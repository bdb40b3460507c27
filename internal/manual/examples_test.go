package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestMain(m *testing.M) { Main(m) }

func manual(t *testing.T) []page { return pages(t, "README.md", "docs/*.md") }

// checked reports whether TestExamples runs a block, or compares it with what was printed.
func (b block) checked() bool {
	return b.kind == "sql" || b.kind == "output" || b.kind == "stream" || b.kind == "sh" && b.argument != ""
}

func TestExamples(t *testing.T) {
	counts := map[string]int{}
	for _, p := range manual(t) {
		blocks := slices.DeleteFunc(p.blocks, func(b block) bool { return !b.checked() })
		if len(blocks) == 0 {
			continue
		}
		for _, b := range blocks {
			counts[b.kind]++
		}
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			follow(t, withPremises(t, p.path, blocks))
		})
	}
	t.Logf("blocks: %v", counts)
}

// withPremises puts the blocks of a page's file in testdata before those of the section with the same heading.
func withPremises(t *testing.T, path string, blocks []block) []block {
	path = filepath.Join("testdata", filepath.Base(path))
	if _, err := os.Stat(path); os.IsNotExist(err) {
		return blocks
	}
	for _, premise := range slices.Backward(readPage(t, path).blocks) {
		at := slices.IndexFunc(blocks, func(b block) bool { return premise.section == "" || b.section == premise.section })
		if at < 0 {
			t.Fatalf("%s: the page has no example under #%s", premise.place, premise.section)
		}
		blocks = slices.Insert(blocks, at, premise)
	}
	return blocks
}

var (
	statement = regexp.MustCompile(`(?im)^\s*(\w+=[>#] )?(select|with|insert|update|delete|create|alter|drop|subscribe|explain|copy|begin|set|show|grant|sync|check)\s`)
	grammar   = regexp.MustCompile(`…| \| |\[[A-Z(]`)
)

func TestNoExampleGoesUnchecked(t *testing.T) {
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			switch {
			case b.checked():
			case !slices.Contains([]string{"", "text", "sh", "go", "js", "json", "python", "yaml", "ini", "dockerfile"}, b.kind):
				t.Errorf("%s: unknown fence %q", b.place, b.kind)
			case b.kind == "text" && grammar.MatchString(b.text):
			case b.kind == "" || b.kind == "text":
				if first, _, _ := strings.Cut(b.text, "\n"); statement.MatchString(first + "\n") {
					t.Errorf("%s: fence it as sql, or as text if it is a grammar", b.place)
				}
			}
		}
	}
}
