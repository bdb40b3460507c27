package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func oneOf(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

func filesEnding(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

var directories = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// completions has what the shell offers for a command's arguments, and for a flag of one command or of all.
var completions = map[string]cobra.CompletionFunc{
	"run":                 filesEnding("sql"),
	"backup":              directories,
	"restore":             directories,
	"sqllogictest":        filesEnding("slt", "test"),
	"run --mode":          oneOf("static", "streaming"),
	"sqllogictest --mode": oneOf("query", "view", "incremental"),
	"--format":            oneOf("table", "csv", "json"),
	"--dialect":           oneOf("postgres", "mysql"),
	"--log-format":        oneOf(string(textLog), string(jsonLog)),
	"--log-level":         oneOf("debug", "info", "warn", "error"),
	"--listen":            oneOf(defaultAddress),
	"--http":              oneOf("off"),
	"--path-style":        oneOf("true", "false"),
	"--init":              filesEnding("sql"),
	"--data":              directories,
	"--dir":               directories,
}

// addCompletions leaves the shell to offer files only for a flag whose usage says that it takes one.
func addCompletions(command *cobra.Command) {
	if command.HasSubCommands() {
		return
	}
	if command.ValidArgsFunction = completions[command.Name()]; command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		complete := completions[command.Name()+" --"+flag.Name]
		if complete == nil {
			complete = completions["--"+flag.Name]
		}
		if takes, _ := pflag.UnquoteUsage(flag); complete == nil && takes != "file" {
			complete = cobra.NoFileCompletions
		}
		if complete != nil {
			// It fails only for a flag that is unknown or has been given one.
			_ = command.RegisterFlagCompletionFunc(flag.Name, complete)
		}
	})
}
