// Freshet keeps SQL views correct while their inputs change, and serves them
// over PostgreSQL's protocol. This package is flags and wiring: main.go lists
// the commands, and each has a file of its name. docs/cli.md is the manual.
package main
