package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/cmd/freshet/internal/script"
	"github.com/freshet-db/freshet/engine"
)

// openInitialized opens a database, after applying the script at path, if any.
func openInitialized(ctx context.Context, options engine.Options, path string) (*engine.Engine, error) {
	if path != "" {
		if err := initialize(ctx, options, path); err != nil {
			return nil, err
		}
		options.Logger.Info("applied --init", "file", path)
	}
	return engine.Open(options)
}

// initialize opens the database for itself, since the script's paths start at its own directory.
func initialize(ctx context.Context, options engine.Options, path string) error {
	s, err := script.Read(path, script.Options{})
	if err != nil {
		return err
	}
	// A build that kept no receipts left this file if it was killed during --init.
	mark := filepath.Join(options.DataDir, "INIT.unfinished")
	if _, err := os.Stat(mark); err == nil {
		return fmt.Errorf("an earlier --init was cut short, with no record of which writes it made: "+
			"remove the directory %s to run the script again, or only the file %s to take them as made", options.DataDir, mark)
	}
	options.BaseDir = s.Dir
	e, err := engine.Open(options)
	if err != nil {
		return err
	}
	runner := script.Runner{Engine: e, Mode: script.ApplyOrAdopt, Format: output.Table, Results: os.Stdout, Notices: os.Stderr}
	return errors.Join(runner.Run(ctx, s), e.Close())
}
