// Package console is the server's HTTP API. Start with server.go, which has the routes.
package console
