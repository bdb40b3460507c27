// Package remote calls the services behind LANGUAGE http functions. Arguments
// and results are JSON, and nothing is stored here. Start with Caller in
// caller.go. What is sent next is decided in schedule.go, whose fault a failure
// is in service.go, and each protocol has a file and a line in definition.go.
package remote
