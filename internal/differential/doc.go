// Package differential holds the test that compares Freshet with PostgreSQL
// under seeded random tables, views and changes. It has no API.
//
// Start with differential_test.go. A scenario is generated (scenario_test.go),
// recorded on PostgreSQL (oracle_test.go), and replayed on Freshet under several
// configurations (replay_test.go). To cover more SQL, add a line to the forms,
// aggregates, queries or writes. docs/testing.md is the manual.
package differential
