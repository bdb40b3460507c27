package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/cmd/freshet/internal/script"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/examples"
)

// Define creates the sources and the view, unless an earlier demo has.
func (d Directory) Define(ctx context.Context, e *engine.Engine) error {
	quiet := script.Runner{Engine: e, Format: output.Table, Results: io.Discard, Notices: io.Discard}
	if err := quiet.RunText(ctx, examples.AlertsSQL); err != nil {
		return err
	}
	return d.checkNotMoved(ctx, e)
}

var filesAddress = regexp.MustCompile(`FROM FILES '((?:[^']|'')*)'`)

// checkNotMoved catches a directory whose sources, having absolute paths, still read the place it came from.
func (d Directory) checkNotMoved(ctx context.Context, e *engine.Engine) error {
	var definition string
	if err := script.Query(ctx, e, "SHOW CREATE SOURCE measurements", func(row []string) { definition = row[1] }); err != nil {
		return err
	}
	if address := filesAddress.FindStringSubmatch(definition); address != nil {
		if origin := strings.ReplaceAll(address[1], "''", "'"); !sameFile(origin, d.Measurements()) {
			return fmt.Errorf("this demo was made in %s, and its sources still read from there; remove %s to start it afresh here", filepath.Dir(origin), d.Data())
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
