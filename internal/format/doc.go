// Package format decodes CSV, JSON, text and raw bytes into vectors, and infers
// columns. It reads files as people save them, and rejects with the cause
// whatever it would have to guess. Decoding can stop after any piece and resume
// from a stored Position, also once the input has grown. Start with decoder.go;
// reader.go cuts input into records, and convert.go turns their cells into values.
// messages.go reads the messages of a stream in the same way.
package format
