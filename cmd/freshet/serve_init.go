package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/cmd/freshet/internal/script"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/catalog"
)

// openInitialized opens a database. If that is empty, the script at path, if
// any, is run in it first.
func openInitialized(ctx context.Context, options engine.Options, path string) (*engine.Engine, error) {
	if path == "" {
		return openWhole(options)
	}
	s, err := script.Read(path, script.Options{})
	if err != nil {
		return nil, err
	}
	e, err := openWhole(options)
	if err != nil {
		return nil, err
	}
	drops, err := dropStatements(e)
	if err == nil && len(drops) > 0 {
		options.Logger.Info("skipped --init, since the database is not empty", "file", path)
		return e, nil
	}
	if err := errors.Join(err, e.Close()); err != nil {
		return nil, err
	}
	if err := initialize(ctx, options, s); err != nil {
		return nil, err
	}
	options.Logger.Info("ran --init", "file", path)
	return openWhole(options)
}

// initialize runs a script in an empty database, opened anew since the script's
// paths start at its own directory.
func initialize(ctx context.Context, options engine.Options, s *script.Script) error {
	options.BaseDir = s.Dir
	e, err := engine.Open(options)
	if err != nil {
		return err
	}
	return errors.Join(runWhole(ctx, e, initMark(options.DataDir), s), e.Close())
}

// runWhole leaves all of a script's work, or none of it, or else the mark:
// otherwise the next start would skip the rest of the script.
func runWhole(ctx context.Context, e *engine.Engine, mark initMark, s *script.Script) error {
	if drops, err := dropStatements(e); err != nil {
		return err
	} else if len(drops) > 0 {
		return errors.New("another process wrote to the data directory while --init was starting: start again")
	}
	if err := mark.set(); err != nil {
		return err
	}
	runner := script.Runner{Engine: e, Format: output.Table, Results: os.Stdout, Notices: os.Stderr}
	failure := runner.Run(ctx, s)
	if failure != nil {
		if err := dropEverything(e); err != nil {
			return errors.Join(failure, err)
		}
	}
	return errors.Join(failure, mark.clear())
}

func dropEverything(e *engine.Engine) error {
	drops, err := dropStatements(e)
	if err == nil {
		runner := script.Runner{Engine: e, Notices: io.Discard}
		err = runner.RunText(context.Background(), strings.Join(drops, "\n"))
	}
	if err != nil {
		return fmt.Errorf("could not undo --init, so remove the data directory before trying again: %w", err)
	}
	return nil
}

// dropStatements returns a DROP for each object but indexes, which go with their relations.
func dropStatements(e *engine.Engine) (drops []string, err error) {
	for _, kind := range []string{"SINK", "MATERIALIZED VIEW", "VIEW", "SOURCE", "TABLE", "SECRET", "ROLE"} {
		err := script.Query(context.Background(), e, "SHOW "+kind+"S", func(row []string) {
			if name := script.QuoteName(row[0]); kind != "ROLE" {
				drops = append(drops, fmt.Sprintf("DROP %s IF EXISTS %s CASCADE;", kind, name))
			} else if row[0] != catalog.SuperuserName {
				drops = append(drops, fmt.Sprintf("DROP OWNED BY %s CASCADE; DROP ROLE %[1]s;", name))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return drops, nil
}
