package release

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// These builds take no flag that would keep them from sharing compiled packages with the other tests' binary.

const version = "v0.999.0"

func checkout(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs("../..")
	Check(t, err)
	return dir
}

// output runs a program to its end, however long that takes.
func output(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var failure strings.Builder
	c := Command(dir, program, args...)
	c.Stderr = &failure
	printed, err := c.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", c.Args, err, printed, &failure)
	}
	return string(printed)
}

func runsTheDemo(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	Contains(t, output(t, dir, binary, "version"), "freshet "+version+"\n")
	demo := Start(t, Command(dir, binary, "demo"))
	demo.Stdout.Await(t, `\+ ALERT +boiler `)
	Announced(t, &demo.Stdout).Connect(t).Expect("SELECT count(*) > 0 FROM alerts", "t")
	demo.Signal(os.Interrupt).Exits(0)
}

func TestTheArchive(t *testing.T) {
	t.Parallel()
	dir, name := t.TempDir(), "freshet-"+version+"-"+runtime.GOOS+"-"+runtime.GOARCH
	output(t, checkout(t), "make", "dist", "PGO=off", "TRIMPATH=false", "VERSION="+version, "DIST="+dir)
	archive := filepath.Join(dir, name+".tar.gz")
	Equal(t, "the checksum", Read(t, archive+".sha256"), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(Read(t, archive))), name))
	output(t, dir, "tar", "-xzf", archive)
	root := filepath.Join(dir, name)
	binary := root + "/freshet"
	runsTheDemo(t, binary)
	Contains(t, output(t, root, binary, "run", "examples/alerts/alerts.sql", "--check"), "alerts")
	for file, want := range map[string]string{
		"LICENSE": "Apache License", "README.md": "# Freshet", "docs/operations.md": "systemd", "THIRD_PARTY_NOTICES": "github.com/cockroachdb/pebble",
		"completions/_freshet": "#compdef freshet", "completions/freshet.fish": "complete -c freshet", "completions/freshet.bash": "__start_freshet",
	} {
		Contains(t, Read(t, filepath.Join(root, file)), want)
	}
	if _, err := exec.LookPath("systemd-analyze"); err == nil {
		unit := root + "/freshet.service"
		Write(t, unit, strings.Replace(Read(t, unit), "/usr/local/bin/freshet", binary, 1))
		verified := Start(t, Command(root, "systemd-analyze", "verify", unit)).Exits(0).Stderr.String()
		if strings.Contains(verified, "freshet.service") {
			t.Error(verified)
		}
	}
}

func TestGoInstallFromAClone(t *testing.T) {
	t.Parallel()
	// Go's cache goes by directory, so a clone in the same place as last time compiles only what has changed.
	cache, err := os.UserCacheDir()
	Check(t, err)
	clone := filepath.Join(cache, fmt.Sprintf("freshet-clone-%.4x", sha256.Sum256([]byte(checkout(t)))))
	Check(t, os.RemoveAll(clone))
	t.Cleanup(func() { Check(t, os.RemoveAll(clone)) })
	output(t, "", "git", "clone", "--quiet", "--depth=1", "file://"+checkout(t), clone)
	output(t, clone, "git", "tag", version)
	bin := t.TempDir()
	// The flag is the default, which GOFLAGS may have changed.
	output(t, clone, "env", "GOBIN="+bin, "go", "install", "-buildvcs=auto", "./cmd/freshet")
	Check(t, os.RemoveAll(clone))
	runsTheDemo(t, bin+"/freshet")
}

func TestAnotherModuleFollowsAView(t *testing.T) {
	t.Parallel()
	const module = "github.com/freshet-db/freshet"
	dir := Directory(t, "main.go", Read(t, "testdata/embedder/main.go"), "go.sum", Read(t, "../../go.sum"))
	output(t, dir, "go", "mod", "init", "example.com/embedder")
	output(t, dir, "go", "mod", "edit", "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout(t))
	output(t, dir, "go", "build", "-mod=mod", "-o", "embedder", ".")
	Equal(t, "changes", Start(t, Command(dir, dir+"/embedder")).Exits(0).Stdout.String(), "1 1\n-1 1\n1 3\n")
}
