package demo

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/cmd/freshet/internal/script"
	"github.com/freshet-db/freshet/engine"
)

// Screen prints a line for each change, with the time on the first of each epoch.
type Screen struct {
	mutex sync.Mutex
	out   io.Writer
	epoch int64
}

// NewScreen returns a screen that several subscriptions can share.
func NewScreen(out io.Writer) *Screen { return &Screen{out: out} }

// FollowAlerts shows alerts as they come and go, until ctx ends.
func (s *Screen) FollowAlerts(ctx context.Context, e *engine.Engine) error {
	const query = "SELECT sensor, value, extract(epoch FROM measured_at)::bigint FROM alerts"
	return s.follow(ctx, e, query, func(arrived bool, row []string) string {
		change := "- withdrawn"
		if arrived {
			change = "+ ALERT"
		}
		measured := time.Unix(integer(row[2]), 0).Format(time.TimeOnly)
		return fmt.Sprintf("%-11s  %-8s %6s  measured at %s", change, row[0], row[1], measured)
	})
}

// FollowRejections shows the mistakes in edited files, until ctx ends.
func (s *Screen) FollowRejections(ctx context.Context, e *engine.Engine) error {
	return s.follow(ctx, e, "SELECT location, reason FROM freshet.source_errors", func(arrived bool, row []string) string {
		if arrived {
			return fmt.Sprintf("! rejected   %s: %s", filepath.Base(row[0]), row[1])
		}
		return "! resolved   " + filepath.Base(row[0])
	})
}

func (s *Screen) follow(ctx context.Context, e *engine.Engine, query string, describe func(arrived bool, row []string) string) error {
	runner := script.Runner{Engine: e, Streaming: true, Notices: io.Discard, Format: output.Visit(func(row []string) {
		epoch, diff := integer(row[0]), integer(row[1])
		for range max(diff, -diff) {
			s.print(epoch, describe(diff > 0, row[2:]))
		}
	})}
	return runner.RunText(ctx, "SUBSCRIBE ("+query+")")
}

func (s *Screen) print(epoch int64, line string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	stamp := time.UnixMicro(epoch).Format(time.TimeOnly)
	if epoch == s.epoch {
		stamp = strings.Repeat(" ", len(stamp))
	}
	s.epoch = epoch
	fmt.Fprintf(s.out, "%s  %s\n", stamp, output.Printable(line))
}

// integer reads a bigint column, with NULL as zero.
func integer(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}
