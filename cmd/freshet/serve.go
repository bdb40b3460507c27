package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

type serveFlags struct {
	data, listen, init string
	cpuProfile         string
	memory             memoryFlag
	http               httpFlag
	workers            int
	access             accessFlags
}

func serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long:  "Run the server until SIGINT or SIGTERM.\n\nEvery flag also has a variable, such as FRESHET_DATA for --data. The flag wins.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := fillFromEnvironment(command.Flags()); err != nil {
				return err
			}
			return withCPUProfile(f.cpuProfile, func() error { return serve(command.Context(), f, listen) })
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.data, "data", "./freshet-data", "data `directory`, created if need be")
	flags.StringVar(&f.listen, "listen", defaultAddress, "`address` for PostgreSQL clients; port 0 picks a free one; beyond loopback needs a password")
	f.access.register(flags)
	flags.IntVar(&f.workers, "workers", 0, "`number` of dataflow workers (default: one for each core)")
	flags.StringVar(&f.init, "init", "", "SQL `file` to run first, if the database is empty")
	f.http.register(flags, "`address` of the HTTP API, which WEBHOOK sources need, or off")
	f.memory.register(flags)
	flags.StringVar(&f.cpuProfile, "cpu-profile", "", "`file` for a CPU profile of the whole run, in pprof's format")
	return command
}

// fillFromEnvironment gives each flag that was not set the value of its FRESHET_* variable.
func fillFromEnvironment(flags *pflag.FlagSet) (failures error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "FRESHET_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Name != "help" {
			if err := flags.Set(flag.Name, value); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return failures
}

func serve(ctx context.Context, f serveFlags, bind func(*net.TCPAddr) (*net.TCPListener, error)) error {
	if f.data == "" {
		return errors.New("--data needs a directory")
	}
	address, err := resolveAddress(f.listen)
	if err != nil {
		return err
	}
	policy, err := f.access.policy()
	if err != nil {
		return err
	}
	password, err := f.access.password()
	if err != nil {
		return err
	}
	logger := newLogger(slog.LevelInfo)
	e, err := openInitialized(ctx, engine.Options{DataDir: f.data, Workers: f.workers, Memory: f.memory.apply(logger), Logger: logger}, f.init)
	if err != nil {
		return err
	}
	if err := protect(ctx, e, password, address, policy, logger); err != nil {
		return errors.Join(err, e.Close())
	}
	listener, err := bind(address)
	if err != nil {
		return errors.Join(err, e.Close())
	}
	api, err := f.http.open(e, policy.Certificate, logger)
	if err != nil {
		return errors.Join(err, listener.Close(), e.Close())
	}
	api.start()
	fmt.Fprintf(os.Stderr, "Freshet is ready on %s. Connect with: %s\n", listener.Addr(), psqlCommand(listener))
	server := pgwire.NewServer(e, logger)
	server.Policy = policy
	return serveUntilDone(ctx, e, server, listener, api)
}
