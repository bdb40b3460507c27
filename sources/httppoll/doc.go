// Package httppoll is the HTTP source, whose rows are those of a URL's latest
// response. Start with run.go; fetch.go decides whether a response is whole.
package httppoll
