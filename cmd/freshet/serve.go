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

	"github.com/freshet-db/freshet/console"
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
	log                logFlags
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
	flags.StringVar(&f.init, "init", "", "SQL `file` to apply first: only what is new in it is run")
	f.http.register(flags, "`address` of the console, the HTTP API and WEBHOOK sources, or off")
	f.log.register(flags, slog.LevelInfo)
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
	logger := f.log.logger()
	// HTTP comes first, so that /healthz is answered during a long recovery.
	api, err := f.http.open(console.Options{
		Certificate: policy.Certificate, MaxSessions: policy.MaxConnections, Hosts: f.access.hosts, Origins: f.access.origins, Logger: logger,
	})
	if err != nil {
		return err
	}
	defer api.close()
	api.start()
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
	api.attach(e)
	announce(f.log, listener, api)
	server := pgwire.NewServer(e, logger)
	server.Policy = policy
	return serveUntilDone(ctx, e, server, listener, api)
}

// announce says that the server is ready: to people, or else as a record among those of a JSON log.
func announce(log logFlags, listener *net.TCPListener, api httpAPI) {
	if log.format == jsonLog {
		log.logger().Info("ready", "listen", listener.Addr().String(), "http", api.url)
		return
	}
	if api.url != "" {
		fmt.Fprintf(os.Stderr, "The console is at %s/\n", api.url)
		fmt.Fprintf(os.Stderr, webhooksLine, api.url)
	}
	fmt.Fprintf(os.Stderr, "Freshet is ready on %s. Connect with: %s\n", listener.Addr(), psqlCommand(listener))
}
