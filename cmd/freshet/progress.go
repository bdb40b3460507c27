package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/freshet-db/freshet/cmd/freshet/internal/script"
	"github.com/freshet-db/freshet/engine"
)

const progressInterval = 500 * time.Millisecond

// progressLine keeps a line about the sources that are loading at the foot of a terminal.
type progressLine struct {
	terminal *os.File
	mutex    sync.Mutex
	shown    bool
	// midLine says that other output has not ended its line.
	midLine bool
}

// columns returns the width of the terminal, and false if it is none.
func (p *progressLine) columns() (int, bool) {
	size, err := unix.IoctlGetWinsize(int(p.terminal.Fd()), unix.TIOCGWINSZ)
	if err != nil || size.Col == 0 {
		return 80, err == nil
	}
	return int(size.Col), true
}

// follow shows an engine's loads until stop is called.
func (p *progressLine) follow(e *engine.Engine) (stop func()) {
	if _, isTerminal := p.columns(); !isTerminal {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		defer p.show("")
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressInterval):
				p.show(loadsOf(ctx, e))
			}
		}
	})
	return func() { cancel(); done.Wait() }
}

func loadsOf(ctx context.Context, e *engine.Engine) string {
	var loads []string
	// Without an answer there is nothing to show.
	_ = script.Query(ctx, e, "SELECT name, rows_read, position FROM freshet.sources WHERE status = 'loading'", func(row []string) {
		rows, _ := strconv.ParseInt(row[1], 10, 64)
		loads = append(loads, strings.TrimSuffix(fmt.Sprintf("loading %s: %s rows; %s", row[0], humanize.Comma(rows), row[2]), "; "))
	})
	return strings.Join(loads, " | ")
}

func (p *progressLine) show(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.erase(); text != "" && !p.midLine {
		width, _ := p.columns()
		fmt.Fprintf(p.terminal, "%.*s", width-1, text)
		p.shown = true
	}
}

func (p *progressLine) erase() {
	if p.shown {
		fmt.Fprint(p.terminal, "\r\x1b[K")
	}
	p.shown = false
}

// above returns a writer whose output the line keeps clear of.
func (p *progressLine) above(w io.Writer) io.Writer { return clearingWriter{p, w} }

type clearingWriter struct {
	line *progressLine
	io.Writer
}

func (w clearingWriter) Write(text []byte) (int, error) {
	w.line.mutex.Lock()
	defer w.line.mutex.Unlock()
	if w.line.erase(); len(text) > 0 {
		w.line.midLine = text[len(text)-1] != '\n'
	}
	return w.Writer.Write(text)
}
