package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/freshet-db/freshet/storage"
)

// version is set by the linker, with -X main.version=…. Without that, it is the module's.
var version string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of Freshet, Go and the data format",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if build, ok := debug.ReadBuildInfo(); ok && version == "" {
				version = build.Main.Version
			}
			_, err := fmt.Printf("freshet %s\n%s %s/%s\ndata format %d\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH, storage.FormatVersion)
			return err
		},
	}
}
