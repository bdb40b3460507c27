// Package credential keeps passwords out of what is stored and shown. verifier.go
// turns a password into the SCRAM verifier that stands for it, and conceal.go
// takes passwords out of statements, addresses and errors.
package credential
