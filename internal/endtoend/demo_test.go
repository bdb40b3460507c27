package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDemoShowsAlertsAndKeepsEdits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := freshet(t, dir, "demo")
	c := announced(t, &first.stdout).connect(t)
	limits := filepath.Join(dir, first.stdout.await(t, `Edit the thresholds: +(\S+)\n`)[1])
	first.stdout.await(t, `\+ ALERT +boiler +85\.0 `)

	// Whoever has the default port, this one cannot.
	second := freshet(t, dir, "demo", "--dir", "other", "--for", "100ms").exits(0)
	if announced(t, &second.stdout) == announced(t, &first.stdout) {
		t.Error("two demos announced one port")
	}

	original := read(t, limits)
	saveByRenaming(t, limits, strings.Replace(original, "boiler,80", "boiler,hot", 1))
	first.stdout.await(t, `! rejected +thresholds.csv:2: .*"hot"`)
	edited := strings.Replace(original, "boiler,80", "boiler,200", 1)
	saveByRenaming(t, limits, edited)
	first.stdout.await(t, `- withdrawn +boiler +85\.0 `)
	c.expect("SELECT count(*) FROM alerts WHERE sensor = 'boiler'", "0")
	first.signal(os.Interrupt).exits(0)

	write(t, filepath.Join(dir, "freshet-demo/measurements/mine.csv"), measurements("boiler 201"))
	again := freshet(t, dir, "demo", "--for", "2s").exits(0)
	again.stdout.await(t, `\+ ALERT +boiler +201 `)
	equal(t, "thresholds", read(t, limits), edited)
	equal(t, "errors", first.stderr.String()+again.stderr.String(), "")

	check(t, os.Rename(filepath.Join(dir, "other"), filepath.Join(dir, "moved")))
	contains(t, freshet(t, dir, "demo", "--dir", "moved").exits(1).stderr.String(), "remove moved/freshet-data")
}
