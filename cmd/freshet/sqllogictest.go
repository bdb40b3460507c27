package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/freshet-db/freshet/sqllogictest"
)

func sqllogictestCommand() *cobra.Command {
	var options sqllogictest.Options
	command := &cobra.Command{
		Use:   "sqllogictest [flags] FILE|DIR...",
		Short: "Run scripts in SQLite's sqllogictest format",
		Long: `Run scripts in SQLite's sqllogictest format. A directory stands for the .slt and
.test files under it. The exit status is 1 if anything fails.

Each file gets a new server in memory, unless --url names one. On PostgreSQL it
gets a database of its own, and materialized views are plain views. On Freshet,
a file that names anything already there is refused, and what it creates is
dropped when it ends.

Modes:
  query        send each query as written
  view         make each query a materialized view, and read that
  incremental  make the view over emptied tables, then feed their rows back in
               random batches, among extra rows that come and go`,
		RunE: func(command *cobra.Command, paths []string) error {
			switch {
			case len(paths) == 0:
				return errors.New("name a script, or a directory of scripts; see freshet sqllogictest --help")
			case !slices.Contains(sqllogictest.Modes, options.Mode):
				return fmt.Errorf("--mode is query, view or incremental, not %q", options.Mode)
			case options.Timeout <= 0:
				return fmt.Errorf("--timeout must be more than zero, not %s", options.Timeout)
			}
			return runLogicTests(command.Context(), command.OutOrStdout(), paths, options)
		},
	}
	flags := command.Flags()
	flags.StringVar((*string)(&options.Mode), "mode", string(sqllogictest.QueryMode), "how to run queries: query, view or incremental")
	flags.StringVar(&options.URL, "url", "", "a Freshet or PostgreSQL server to test, as postgres://user@host:port/database")
	flags.Uint64Var(&options.Seed, "seed", 1, "the seed of the batches in incremental mode")
	flags.DurationVar(&options.Timeout, "timeout", sqllogictest.DefaultTimeout, "how long one statement may take before its file is given up")
	return command
}

// runLogicTests counts a file that cannot be read or finished as one failure.
func runLogicTests(ctx context.Context, out io.Writer, paths []string, options sqllogictest.Options) error {
	files, err := sqllogictest.Find(paths...)
	if err != nil {
		return err
	}
	var tally sqllogictest.Tally
	for _, file := range files {
		script, err := sqllogictest.Load(file)
		if err == nil {
			err = sqllogictest.Run(ctx, script, options, func(outcome sqllogictest.Outcome) {
				if tally.Add(outcome.Status); outcome.Status == sqllogictest.Failed {
					fmt.Fprintln(out, outcome)
				}
			})
		}
		if err != nil {
			tally.Add(sqllogictest.Failed)
			fmt.Fprintf(out, "%v\n\n", err)
			if ctx.Err() != nil {
				break
			}
		}
	}
	if fmt.Fprintln(out, tally); tally.Failed > 0 {
		return exitStatus(1)
	}
	return nil
}
