package testserver

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	startTimeout  = time.Minute
	startAttempts = 3
)

// supervisor takes a directory, a signal and a command. It runs the command until
// its own input closes, then signals it and removes the directory. The input closes
// however the test process ends, so not even a killed test leaves a server behind.
// A line of input is a signal that ends the server, and the next one starts it again.
const supervisor = `dir=$1 signal=$2; shift 2
while :; do
	"$@" </dev/null >"$dir/log" 2>&1 &
	server=$!
	read -r asked
	kill -${asked:-$signal} $server 2>/dev/null
	wait $server
	rm "$dir/log"
	read -r _ || break
done
rm -rf "$dir"`

// supervised is a server under the supervisor.
type supervised struct {
	dir      string
	process  *exec.Cmd
	lifeline io.WriteCloser
	// ready is what the server logs once it is.
	ready string
	stop  sync.Once
}

// Stop ends the server, waits for it, and removes its data.
func (s *supervised) Stop() {
	s.stop.Do(func() {
		if s.process != nil {
			s.lifeline.Close()
			_ = s.process.Wait() // The status is that of the clean-up, repeated below.
		}
		os.RemoveAll(s.dir)
	})
}

// launch starts the supervisor's process, and waits for the server to log that
// it is ready or has failed, since what answers on the port could be a stranger.
func (s *supervised) launch(name string, process *exec.Cmd, ready, failed string) (err error) {
	// In its own group, the supervisor outlives a Ctrl-C and can clean up.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if s.lifeline, err = process.StdinPipe(); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	s.process, s.ready = process, ready
	return s.awaitReady(name, failed)
}

// Halt ends the server with a signal, such as KILL, and keeps its data for Resume.
func (s *supervised) Halt(signal string) error {
	_, err := fmt.Fprintln(s.lifeline, signal)
	for deadline := time.Now().Add(startTimeout); err == nil; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(s.dir, "log")); os.IsNotExist(err) {
			return nil
		}
		if time.Now().After(deadline) {
			err = fmt.Errorf("the server did not end on %s", signal)
		}
	}
	return err
}

// Resume starts a halted server again, on the same port.
func (s *supervised) Resume() error {
	if _, err := fmt.Fprintln(s.lifeline); err != nil {
		return err
	}
	// Clients that come too early make it log failures.
	return s.awaitReady("the server", "")
}

func (s *supervised) awaitReady(name, failed string) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(10 * time.Millisecond) {
		content, _ := os.ReadFile(filepath.Join(s.dir, "log")) // It may not exist yet.
		switch log := string(content); {
		case strings.Contains(log, s.ready):
			return nil
		case failed != "" && strings.Contains(log, failed), time.Now().After(deadline):
			return fmt.Errorf("%s did not start:\n%s", name, log)
		}
	}
}
