package endtoend

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 30 * time.Second

// binary is the path of the freshet that TestMain built.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "freshet-endtoend-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "freshet")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/freshet").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, output))
	}
	m.Run()
}

// transcript is what a process has printed so far.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.String()
}

// await returns the groups of the first match of a pattern, once there is one.
func (s *transcript) await(t *testing.T, pattern string) (groups []string) {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	if !eventually(func() bool { groups = expression.FindStringSubmatch(s.String()); return groups != nil }) {
		t.Fatalf("%q never appeared in:\n%s", pattern, s)
	}
	return groups
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// process is a program that is killed, at the latest, when its test ends.
type process struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// command runs a program in dir, without the user's own settings for Freshet and psql.
func command(dir, program string, args ...string) *exec.Cmd {
	c := exec.Command(program, args...)
	c.Dir = dir
	c.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "FRESHET_") || strings.HasPrefix(variable, "PG")
	}), "LC_ALL=C", "PGCLIENTENCODING=UTF8")
	return c
}

func start(t *testing.T, c *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, command: c, exited: make(chan struct{})}
	if c.Stdout == nil {
		c.Stdout, c.Stderr = &p.stdout, &p.stderr
	}
	check(t, c.Start())
	go func() {
		_ = c.Wait() // The status is in ProcessState.
		close(p.exited)
	}()
	t.Cleanup(p.kill)
	return p
}

// kill is kill -9.
func (p *process) kill() {
	_ = p.command.Process.Kill() // It may have exited.
	<-p.exited
}

// exits waits for the process to end with a status.
func (p *process) exits(status int) *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v did not exit:\n%s", p.command.Args, &p.stderr)
	}
	if got := p.command.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v exited with %d, want %d:\n%s%s", p.command.Args, got, status, &p.stdout, &p.stderr)
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	check(p.t, p.command.Process.Signal(signal))
	return p
}

func freshet(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	return start(t, command(dir, binary, args...))
}

// directory returns a new directory with files, given as pairs of path and content.
func directory(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		write(t, filepath.Join(dir, pair[0]), pair[1])
	}
	return dir
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}
