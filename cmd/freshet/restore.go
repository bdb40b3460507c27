package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/internal/backup"
)

func restoreCommand() *cobra.Command {
	var data string
	var bucket bucketFlags
	command := &cobra.Command{
		Use:   "restore SRC --data DIR",
		Short: "Make a new data directory from a backup",
		Long:  "Make a new data directory from the backup in a directory or at s3://bucket/prefix.\n\nIts sources and sinks are paused.",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if data = cmp.Or(data, os.Getenv("FRESHET_DATA")); data == "" {
				return errors.New("--data needs a new or empty directory")
			}
			return interruptible(command.Context(), restore(command.Context(), args[0], data, bucket))
		},
	}
	command.Flags().StringVar(&data, "data", "", "data `directory` to make, which must be new or empty")
	bucket.register(command.Flags())
	return command
}

func restore(ctx context.Context, address, data string, bucket bucketFlags) error {
	location, connection, err := bucket.locate(address)
	if err != nil {
		return err
	}
	r, err := backup.Open(ctx, location, connection)
	if err != nil {
		return err
	}
	paused, err := engine.Restore(engine.Options{DataDir: data, Logger: newLogger(slog.LevelInfo)}, r)
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	fmt.Fprintf(os.Stderr, "Restored %s to %s.\n", describeBackup(r.Manifest), data)
	if len(paused) > 0 {
		fmt.Fprintln(os.Stderr, "Its sources and sinks are paused. To have it take the original's place, stop that, start this one, and run:")
	}
	for _, resume := range paused {
		fmt.Fprintf(os.Stderr, "  %s;\n", resume)
	}
	return nil
}
