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
)

// openInitialized opens a database. If that is empty, the script at path, if
// any, is run in it first.
func openInitialized(ctx context.Context, options engine.Options, path string) (*engine.Engine, error) {
	if path == "" {
		return engine.Open(options)
	}
	s, err := script.Read(path, nil)
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(options)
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
	return engine.Open(options)
}

// initialize runs a script in an empty database, opened anew since the script's
// paths start at its own directory. If the script fails, the database is
// emptied again: otherwise the next start would skip the rest of it.
func initialize(ctx context.Context, options engine.Options, s *script.Script) error {
	options.BaseDir = s.Dir
	e, err := engine.Open(options)
	if err != nil {
		return err
	}
	runner := script.Runner{Engine: e, Format: output.Table, Results: os.Stdout, Notices: os.Stderr}
	if err = runner.Run(ctx, s); err != nil {
		err = errors.Join(err, dropEverything(e))
	}
	return errors.Join(err, e.Close())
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
	for _, kind := range []string{"SINK", "MATERIALIZED VIEW", "VIEW", "SOURCE", "TABLE"} {
		err := script.Query(context.Background(), e, "SHOW "+kind+"S", func(row []string) {
			drops = append(drops, fmt.Sprintf("DROP %s IF EXISTS %s CASCADE;", kind, script.QuoteName(row[0])))
		})
		if err != nil {
			return nil, err
		}
	}
	return drops, nil
}
