package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/freshet-db/freshet/cmd/freshet/internal/script"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// commands has the constructor of each subcommand.
var commands = []func() *cobra.Command{
	serveCommand,
	runCommand,
	demoCommand,
	backupCommand,
	restoreCommand,
	sqllogictestCommand,
	versionCommand,
}

// exitStatus is the error of a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	// The first signal ends the commands' context, and a second one the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(report(rootCommand().ExecuteContext(ctx)))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "freshet",
		Short:         "Freshet keeps SQL views correct while their inputs change",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	for _, command := range commands {
		root.AddCommand(command())
	}
	addHelp(root)
	return root
}

// report prints a command's error, and returns the exit status for it.
func report(err error) int {
	var status exitStatus
	var placed *script.Message
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.As(err, &placed):
		fmt.Fprintln(os.Stderr, err)
	default:
		fmt.Fprintln(os.Stderr, "freshet:", err)
		if worded, is := errors.AsType[*sqlerr.Error](err); is {
			for _, line := range [][2]string{{"DETAIL:", worded.Detail}, {"HINT:", worded.Hint}} {
				if line[1] != "" {
					fmt.Fprintln(os.Stderr, line[0], line[1])
				}
			}
		}
	}
	return 1
}
