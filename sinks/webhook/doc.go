// Package webhook is the WEBHOOK sink, which posts changes at least once. A request
// that is sent again has the same body and id, also after a crash. Start with
// writer.go; records.go says why.
package webhook
