// Package simulation tests that nothing is lost or doubled. It runs the engine under
// concurrent load on a disk that fails and loses power at random operations, and after
// each recovery compares it with a model. It has only tests: start at world_test.go.
package simulation
