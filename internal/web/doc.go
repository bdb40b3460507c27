// Package web is what the connectors for HTTP share: the endpoint that one calls
// (endpoint.go), and the signatures of webhooks (signature.go).
package web
