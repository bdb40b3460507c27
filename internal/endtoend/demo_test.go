package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestDemoShowsAlertsAndKeepsEdits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := Freshet(t, dir, "demo")
	c := Announced(t, &first.Stdout).Connect(t)
	limits := filepath.Join(dir, first.Stdout.Await(t, `Edit the thresholds: +(\S+)\n`)[1])
	first.Stdout.Await(t, `\+ ALERT +boiler +85\.0 `)

	// Whoever has the default port, this one cannot.
	second := Freshet(t, dir, "demo", "--dir", "other", "--for", "100ms").Exits(0)
	if Announced(t, &second.Stdout) == Announced(t, &first.Stdout) {
		t.Error("two demos announced one port")
	}

	original := Read(t, limits)
	saveByRenaming(t, limits, strings.Replace(original, "boiler,80", "boiler,hot", 1))
	first.Stdout.Await(t, `! rejected +thresholds.csv:2: .*"hot"`)
	edited := strings.Replace(original, "boiler,80", "boiler,200", 1)
	saveByRenaming(t, limits, edited)
	first.Stdout.Await(t, `- withdrawn +boiler +85\.0 `)
	c.Expect("SELECT count(*) FROM alerts WHERE sensor = 'boiler'", "0")
	first.Signal(os.Interrupt).Exits(0)

	Write(t, filepath.Join(dir, "freshet-demo/measurements/mine.csv"), measurements("boiler 201"))
	again := Freshet(t, dir, "demo", "--for", "2s").Exits(0)
	again.Stdout.Await(t, `\+ ALERT +boiler +201 `)
	Equal(t, "thresholds", Read(t, limits), edited)
	Equal(t, "errors", first.Stderr.String()+again.Stderr.String(), "")

	Check(t, os.Rename(filepath.Join(dir, "other"), filepath.Join(dir, "moved")))
	Contains(t, Freshet(t, dir, "demo", "--dir", "moved").Exits(1).Stderr.String(), "remove moved/freshet-data")
}
