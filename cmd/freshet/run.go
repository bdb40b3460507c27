package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/cmd/freshet/internal/script"
	"github.com/freshet-db/freshet/console"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/ast"
)

const (
	recordsRejected exitStatus = 3
	// drainTimeout is how long an interrupted streaming run gives its sinks to catch up.
	drainTimeout = 5 * time.Second
)

type runFlags struct {
	mode, data, format, dialect string
	set                         []string
	check, rerun                bool
	http                        httpFlag
	memory                      memoryFlag
}

func runCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run FILE.sql",
		Short: "Run a script, with no server",
		Long: "Run a script, or standard input if FILE.sql is -. Results go to standard output.\n\n" +
			"With --data, only what is new in a file is run: unchanged objects are left alone,\n" +
			"changed views are replaced, and each write runs once.\n\n" +
			"The exit status is 1 on an error, and 3 if sources rejected records.",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("run takes one script: freshet run FILE.sql, or - for standard input")
			}
			return run(command.Context(), args[0], f)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.mode, "mode", "static", "`mode` of sources that name none: static reads what is there and exits, streaming keeps going")
	flags.StringVar(&f.data, "data", "", "data `directory` (default: nothing is kept)")
	flags.StringVar(&f.format, "format", "table", "`format` of results: table, csv or json")
	flags.StringVar(&f.dialect, "dialect", string(ast.Postgres), "`dialect` of the script: postgres, or mysql, which also reads mysqldump's files")
	flags.StringArrayVar(&f.set, "set", nil, "`name=value` for :'name', :\"name\" and :name in the script; may be repeated")
	f.http.register(flags, "`address` at which a streaming script's WEBHOOK sources take requests, or off")
	f.memory.register(flags)
	flags.BoolVar(&f.rerun, "rerun", false, "with --data, run every statement as written, not only what is new in the script")
	flags.BoolVar(&f.check, "check", false, "plan the script and print its graph, without moving data")
	return command
}

func (f runFlags) validate() error {
	switch {
	case f.mode != "static" && f.mode != "streaming":
		return fmt.Errorf("--mode must be static or streaming, not %q", f.mode)
	case f.mode == "static" && f.http.given && f.http.address != nil:
		return errors.New("--http needs --mode streaming")
	case f.dialect != string(ast.Postgres) && f.dialect != string(ast.MySQL):
		return fmt.Errorf("--dialect must be postgres or mysql, not %q", f.dialect)
	case output.Formats[f.format] == nil:
		return fmt.Errorf("--format must be table, csv or json, not %q", f.format)
	}
	return nil
}

func (f runFlags) variables() (map[string]string, error) {
	variables := map[string]string{}
	for _, assignment := range f.set {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || !script.IsVariableName(name) {
			return nil, fmt.Errorf("--set needs name=value, with a name of letters, digits and _, not %q", assignment)
		}
		variables[name] = value
	}
	return variables, nil
}

// scriptMode applies a file to a data directory. What comes through a pipe has no name to be known by.
func (f runFlags) scriptMode(path string) script.Mode {
	if info, err := os.Stat(path); f.data == "" || f.rerun || path == "-" || strings.HasPrefix(path, "/dev/std") || err != nil || !info.Mode().IsRegular() {
		return script.AsWritten
	}
	return script.Apply
}

func run(ctx context.Context, path string, f runFlags) error {
	if err := f.validate(); err != nil {
		return err
	}
	variables, err := f.variables()
	if err != nil {
		return err
	}
	s, err := readUnlessInterrupted(ctx, path, script.Options{Variables: variables, Dialect: ast.Dialect(f.dialect)})
	if err != nil {
		return err
	}
	streaming := f.mode == "streaming"
	options := engine.Options{DataDir: f.data, BaseDir: s.Dir, Deferred: true, StaticSources: !streaming, Logger: newLogger(slog.LevelWarn)}
	options.Memory = f.memory.apply(options.Logger)
	if f.check {
		return check(ctx, s, options)
	}
	e, err := engine.Open(options)
	if err != nil {
		return err
	}
	var api httpAPI
	if streaming && (f.http.given || s.CreatesSource("webhook")) {
		if api, err = f.http.open(console.Options{WebhooksOnly: true, Logger: options.Logger}); err != nil {
			return errors.Join(err, e.Close())
		}
	}
	progress := &progressLine{terminal: os.Stderr}
	runner := script.Runner{Engine: e, Mode: f.scriptMode(path), Streaming: streaming, Format: output.Formats[f.format], Results: progress.above(os.Stdout), Notices: progress.above(os.Stderr)}
	runner.Defined = sync.OnceFunc(func() {
		api.attach(e)
		api.start()
		if api.url != "" {
			fmt.Fprintf(os.Stderr, webhooksLine, api.url)
		}
	})
	stopProgress := progress.follow(e)
	if err = runner.Run(ctx, s); err == nil {
		err = finishRun(ctx, runner, api)
	}
	api.close()
	if stopProgress(); err == nil {
		err = reportRejections(e)
	}
	if closeErr := e.Close(); closeErr != nil {
		report(err)
		return closeErr
	}
	return err
}

// check makes the script's definitions in an empty database, and only plans the rest.
func check(ctx context.Context, s *script.Script, options engine.Options) error {
	options.DataDir, options.Inert = "", true
	e, err := engine.Open(options)
	if err != nil {
		return err
	}
	if err = (script.Runner{Engine: e, Streaming: !options.StaticSources, PlanOnly: true, Notices: os.Stderr}).Run(ctx, s); err == nil {
		for _, line := range e.Outline() {
			fmt.Println(line)
		}
	}
	return cmp.Or(err, e.Close())
}

// readUnlessInterrupted lets Ctrl-C end a run that is waiting for standard input.
func readUnlessInterrupted(ctx context.Context, path string, options script.Options) (*script.Script, error) {
	var s *script.Script
	read := make(chan error, 1)
	go func() {
		var err error
		s, err = script.Read(path, options)
		read <- err
	}()
	select {
	case err := <-read:
		return s, err
	case <-ctx.Done():
		return nil, errors.New("interrupted while reading the script")
	}
}

// finishRun lets data flow: until all of it is in the sinks, or when streaming, until ctx ends.
func finishRun(ctx context.Context, runner script.Runner, api httpAPI) error {
	e := runner.Engine
	e.StartConnectors()
	if runner.Streaming {
		runner.Defined()
		select {
		case <-e.Done():
			return engineFailure(e)
		case <-ctx.Done():
		}
		api.close()
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
	}
	err := runner.RunText(ctx, "SYNC")
	if err != nil && runner.Streaming && ctx.Err() != nil {
		return fmt.Errorf("sources and sinks had not caught up %s after the signal", drainTimeout)
	}
	return err
}

// reportRejections shows the first rejected records, since without --data nobody can look them up later.
func reportRejections(e *engine.Engine) error {
	const shown = 10
	rejected := e.RejectedRecords()
	if rejected == 0 {
		return nil
	}
	fmt.Fprintf(os.Stderr, "freshet: rejected records: %d\n", rejected)
	query := fmt.Sprintf("SELECT location, reason FROM freshet.source_errors ORDER BY source, length(location), location LIMIT %d", shown)
	listed := 0
	err := script.Query(context.Background(), e, query, func(row []string) {
		fmt.Fprintf(os.Stderr, "  %s: %s\n", row[0], row[1])
		listed++
	})
	if err != nil {
		return err
	}
	if rejected > shown && listed == shown {
		fmt.Fprintln(os.Stderr, "To list them all, end the script with: SELECT * FROM freshet.source_errors;")
	}
	return recordsRejected
}
