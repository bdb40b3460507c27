package objects

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Store holds objects, named by slash-separated paths below its location. It is
// safe for concurrent use. An object that is not there gives an error that is
// fs.ErrNotExist; a bucket that is not there does not.
type Store interface {
	// List returns, in the order of their names' bytes, the objects at any depth
	// whose names begin with prefix and sort above after. It is whole or fails.
	List(ctx context.Context, prefix, after string) ([]Info, error)
	Stat(ctx context.Context, name string) (Info, error)
	// Open returns one version of an object. A remote one is fetched whole.
	Open(ctx context.Context, name string) (Object, error)
	// Put makes or replaces an object, atomically and durably, with the first
	// size bytes of content.
	Put(ctx context.Context, name string, content io.ReaderAt, size int64) error
	// PutIfAbsent is Put, but fails with fs.ErrExist if the name is taken. After
	// any error, that one too, the object may be the caller's own: a request
	// whose answer was lost is sent again.
	PutIfAbsent(ctx context.Context, name string, content io.ReaderAt, size int64) error
	// Delete succeeds if the object is not there.
	Delete(ctx context.Context, name string) error
}

// Info describes a version of an object.
type Info struct {
	Name     string
	Size     int64
	Modified time.Time
	// Tag changes when the contents do. Local files have none.
	Tag string
}

// Object is an open object. ReadAt is safe for concurrent use.
type Object interface {
	io.ReaderAt
	io.Closer
	Info() Info
}

const scheme = "s3://"

// IsRemote reports whether a resolved address is in a bucket.
func IsRemote(address string) bool { return strings.HasPrefix(address, scheme) }

// Resolve returns the stored form of an address: an absolute path, taken from
// baseDir, or s3://bucket/key.
func Resolve(address, baseDir string) (string, error) {
	given, rest, isURL := strings.Cut(address, "://")
	switch given = strings.ToLower(given); {
	case !isURL || strings.Contains(given, "/"):
	case given == "file" && strings.HasPrefix(rest, "/"):
		address = rest
	case given == "s3" || given == "s3a":
		_, _, err := splitBucket(scheme + rest)
		return scheme + rest, err
	default:
		return "", sqlerr.Unsupported("an address on %s://", given).
			WithHint("Give a local path, or s3://bucket/prefix. The option endpoint names a store other than Amazon's.")
	}
	if !filepath.IsAbs(address) {
		address = filepath.Join(baseDir, address)
	}
	return filepath.Abs(address)
}

// Open returns the store at a resolved address, which is a directory or a
// prefix and need not exist. It makes no request.
func Open(location string, o Options) (Store, error) {
	if IsRemote(location) {
		return openBucket(location, o)
	}
	return directory(location), nil
}

// Read returns the contents of an object that is known to be small.
func Read(ctx context.Context, store Store, name string) ([]byte, error) {
	object, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	contents := make([]byte, object.Info().Size)
	_, err = io.ReadFull(io.NewSectionReader(object, 0, int64(len(contents))), contents)
	return contents, err
}
