package main

import (
	"io"
	"regexp"
	"strings"
	"testing"
)

func TestEveryCommandHasExamplesWithFlagsThatItTakes(t *testing.T) {
	for _, command := range rootCommand().Commands() {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example", command.Name())
		}
		for _, flag := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(command.Example, -1) {
			if command.Flags().Lookup(flag[1]) == nil {
				t.Errorf("an example of %s has the unknown flag %s", command.Name(), flag[0])
			}
		}
	}
}

func TestTheShellIsOfferedTheValuesOfFlags(t *testing.T) {
	for typed, want := range map[string]string{
		"run --mode":          "static streaming :4",
		"sqllogictest --mode": "query view incremental :4",
		"demo --log-format":   "text json :4",
		"run":                 "sql :8",
		"serve --data":        ":16",
		"serve --workers":     ":4",
		"serve --tls-key":     ":0",
	} {
		var offered strings.Builder
		root := rootCommand()
		root.SetOut(&offered)
		root.SetErr(io.Discard)
		root.SetArgs(append(strings.Fields("__complete "+typed), ""))
		if err := root.Execute(); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(strings.Fields(offered.String()), " "); got != want {
			t.Errorf("after %s: got %q, want %q", typed, got, want)
		}
	}
}
