package parquet

import (
	"errors"
	"fmt"
)

// The limits. A file beyond them is refused.
const (
	maxFooterBytes     = 64 << 20
	maxPageHeaderBytes = 16 << 20
	// maxPageBytes bounds a page as stored, decompressed and decoded.
	maxPageBytes = 256 << 20
	// maxChunkBytes and maxChunkEntries bound one field of the rows that are decoded together.
	maxChunkBytes   = 512 << 20
	maxChunkEntries = 16 << 20
	// maxDepth bounds the nesting of the schema, and of the footer's structures.
	maxDepth = 100
	// maxDecimalDigits is the greatest precision of a numeric.
	maxDecimalDigits = 1000
)

// refusal is an error of the file itself.
type refusal string

func (r refusal) Error() string { return string(r) }

// IsRefusal reports whether err says that a file is damaged or cannot be read
// as asked, so that trying again is futile. Other errors are those of the input.
func IsRefusal(err error) bool { return errors.As(err, new(refusal)) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

func damaged(format string, args ...any) error {
	return refuse("the Parquet file is damaged: "+format, args...)
}

func tooLarge(what string, limit int) error {
	return refuse("%s is over the limit of %d MiB", what, limit>>20)
}

var (
	errShortPage = damaged("a page ends before its values do")
	errClosed    = errors.New("the Parquet reader is closed")
)

const panicked = "the Parquet file could not be decoded"

// refuseOnPanic is deferred around all that looks at a file's bytes.
func refuseOnPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = refuse("%s: %v", panicked, cause)
	}
}
