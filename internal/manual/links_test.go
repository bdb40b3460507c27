package manual

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestRelativeLinksResolve(t *testing.T) {
	followed := 0
	for _, p := range pages(t, "*.md", "docs/*.md", "examples/*/README.md") {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			followed++
			file, anchor, _ := strings.Cut(link, "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", p.path, link)
			} else if anchor != "" && !readPage(t, target).anchors[anchor] {
				t.Errorf("%s links to %s, which is no heading", p.path, link)
			}
		}
	}
	t.Logf("%d links", followed)
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := pages(t, "README.md")[0]
	for _, p := range pages(t, "docs/*.md") {
		if link := "docs/" + filepath.Base(p.path); !slices.Contains(readme.links, link) {
			t.Errorf("README.md has no link to %s", link)
		}
	}
}
