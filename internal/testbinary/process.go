package testbinary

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

// Patience bounds every wait. Only a failing test uses it up.
const Patience = 30 * time.Second

// Binary is the path of the freshet that Main built.
var Binary string

// Main is the TestMain of a package that runs the binary.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "freshet-binary-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "freshet")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", Binary, "github.com/freshet-db/freshet/cmd/freshet").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, output))
	}
	m.Run()
}

// Transcript is what a process has printed so far.
type Transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (s *Transcript) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.Write(p)
}

func (s *Transcript) String() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.text.String()
}

// Await returns the groups of the first match of a pattern, once there is one.
func (s *Transcript) Await(t *testing.T, pattern string) (groups []string) {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	if !Eventually(func() bool { groups = expression.FindStringSubmatch(s.String()); return groups != nil }) {
		t.Fatalf("%q never appeared in:\n%s", pattern, s)
	}
	return groups
}

// Eventually reports whether something comes to hold within Patience.
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Process is a program that is killed, at the latest, when its test ends.
type Process struct {
	T              *testing.T
	Cmd            *exec.Cmd
	Stdout, Stderr Transcript
	Exited         chan struct{}
}

// Command runs a program in dir, without the user's own settings for Freshet, psql and AWS.
func Command(dir, program string, args ...string) *exec.Cmd {
	c := exec.Command(program, args...)
	c.Dir = dir
	c.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "FRESHET_") || strings.HasPrefix(variable, "PG") || strings.HasPrefix(variable, "AWS_")
	}), "FRESHET_HTTP=off", "LC_ALL=C", "PGCLIENTENCODING=UTF8", "AWS_EC2_METADATA_DISABLED=true")
	return c
}

// Start starts a command, and gathers its output unless it goes elsewhere.
func Start(t *testing.T, c *exec.Cmd) *Process {
	t.Helper()
	p := &Process{T: t, Cmd: c, Exited: make(chan struct{})}
	if c.Stdout == nil {
		c.Stdout, c.Stderr = &p.Stdout, &p.Stderr
	}
	Check(t, c.Start())
	go func() {
		_ = c.Wait() // The status is in ProcessState.
		close(p.Exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // It may have exited.
	<-p.Exited
}

// Exits waits for the process to end with a status.
func (p *Process) Exits(status int) *Process {
	p.T.Helper()
	select {
	case <-p.Exited:
	case <-time.After(Patience):
		p.T.Fatalf("%v did not exit:\n%s", p.Cmd.Args, &p.Stderr)
	}
	if got := p.Cmd.ProcessState.ExitCode(); got != status {
		p.T.Fatalf("%v exited with %d, want %d:\n%s%s", p.Cmd.Args, got, status, &p.Stdout, &p.Stderr)
	}
	return p
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) *Process {
	p.T.Helper()
	Check(p.T, p.Cmd.Process.Signal(signal))
	return p
}

// Freshet starts the binary in dir.
func Freshet(t *testing.T, dir string, args ...string) *Process {
	t.Helper()
	return Start(t, Command(dir, Binary, args...))
}
