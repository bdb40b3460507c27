package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet-db/freshet/cmd/freshet/internal/demo"
	"github.com/freshet-db/freshet/console"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

const demoIntroduction = `Freshet is joining the files in %s with their thresholds.

  Open the console:     %s
  Edit the thresholds:  %s
  Connect:              %s
  Then try:             SUBSCRIBE alerts;

Alerts come (+) with new files, and go (-) with old ones or when you raise a threshold. Ctrl-C stops.

`

func demoCommand() *cobra.Command {
	var dir string
	var duration time.Duration
	var log logFlags
	http := httpFlag{anyPort: true}
	// These are serve's too, and have its variables.
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	http.register(shared, "`address` of the console and the HTTP API, or off; if the default is taken, a free port")
	log.register(shared, slog.LevelWarn)
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch a view of alerts follow files that change",
		Long:  "Serve a view of alerts over files that change each second, and print the alerts as\nthey come and go. It also prints the console's address and the file to edit.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("for") && duration <= 0 {
				return fmt.Errorf("--for must be a positive duration, such as 10s, not %s", duration)
			}
			if dir == "" {
				return errors.New("--dir needs a directory")
			}
			if err := fillFromEnvironment(shared); err != nil {
				return err
			}
			return runDemo(command.Context(), demo.Directory(dir), duration, http, log.logger())
		},
	}
	command.Flags().StringVar(&dir, "dir", "./freshet-demo", "`directory` for the demo's files and data")
	command.Flags().DurationVar(&duration, "for", 0, "stop after this `duration`, such as 10s (default: at Ctrl-C)")
	command.Flags().AddFlagSet(shared)
	return command
}

func runDemo(ctx context.Context, dir demo.Directory, duration time.Duration, http httpFlag, logger *slog.Logger) error {
	if err := dir.Prepare(); err != nil {
		return err
	}
	e, err := engine.Open(engine.Options{DataDir: dir.Data(), BaseDir: string(dir), Logger: logger})
	if err != nil {
		return err
	}
	if err := dir.Define(ctx, e); err != nil {
		return errors.Join(err, e.Close())
	}
	listener, err := listenForDemo()
	if err != nil {
		return errors.Join(err, e.Close())
	}
	api, err := http.open(console.Options{Logger: logger})
	if err != nil {
		return errors.Join(err, listener.Close(), e.Close())
	}
	api.attach(e)
	api.start()
	page := "it is off; see --http"
	if api.url != "" {
		page = api.url + "/"
	}
	fmt.Printf(demoIntroduction, dir.Measurements(), page, dir.Thresholds(), psqlCommand(listener))

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if duration > 0 {
		defer time.AfterFunc(duration, stop).Stop()
	}
	screen := demo.NewScreen(os.Stdout)
	return untilOneEnds(ctx,
		func(ctx context.Context) error {
			return serveUntilDone(ctx, e, pgwire.NewServer(e, logger), listener, api)
		},
		func(ctx context.Context) error { return screen.FollowAlerts(ctx, e) },
		func(ctx context.Context) error { return screen.FollowRejections(ctx, e) },
		dir.Feed,
	)
}

// listenForDemo takes the default port, or else any that is free.
func listenForDemo() (*net.TCPListener, error) {
	address, err := resolveAddress(defaultAddress)
	if err != nil {
		return nil, err
	}
	listener, err := listen(address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return listen(&net.TCPAddr{IP: address.IP})
	}
	return listener, err
}

// untilOneEnds runs tasks side by side, stops the rest when one returns, and waits for all.
func untilOneEnds(ctx context.Context, tasks ...func(context.Context) error) (failures error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error)
	for _, task := range tasks {
		go func() { ended <- task(ctx) }()
	}
	for range tasks {
		failures = errors.Join(failures, <-ended)
		stop()
	}
	return failures
}
