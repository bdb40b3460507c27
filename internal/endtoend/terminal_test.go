package endtoend

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/creack/pty"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// terminal is an interactive psql. On a pipe, psql would hold its output back.
type terminal struct {
	*Process
	keyboard *os.File
}

func interactive(t *testing.T, d Database) terminal {
	t.Helper()
	return onTerminal(t, Command("", testserver.Psql(t), "-X", "--no-readline", "-P", "pager=off", string(d)))
}

// onTerminal starts a program that ends in psql's prompt.
func onTerminal(t *testing.T, c *exec.Cmd) terminal {
	t.Helper()
	term := attach(t, c)
	term.Stdout.Await(t, `freshet=[#>] `)
	return term
}

func attach(t *testing.T, c *exec.Cmd) terminal {
	t.Helper()
	keyboard, device, err := pty.Open()
	Check(t, err)
	defer device.Close()
	t.Cleanup(func() { keyboard.Close() })
	c.Stdin, c.Stdout, c.Stderr = device, device, device
	c.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := Start(t, c)
	go func() { _, _ = io.Copy(&p.Stdout, keyboard) }() // It ends with an error when the program does.
	return terminal{p, keyboard}
}

func (term terminal) press(keys string) {
	term.T.Helper()
	_, err := term.keyboard.WriteString(keys)
	Check(term.T, err)
}
