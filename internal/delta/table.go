package delta

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Table is the place of a Delta table, which need not exist.
type Table struct {
	// Location is an absolute path or an s3:// address, with no slash at its end.
	Location string
	Store    objects.Store
	// BufferBytes is that of the parquet.Files that are read.
	BufferBytes int
}

// Locate returns the stored form of a table's address.
func Locate(address, baseDir string) (string, error) {
	if address == "" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "DELTA needs the location of a table").
			WithHint("Write DELTA 'directory' or DELTA 's3://bucket/prefix'.")
	}
	location, err := objects.Resolve(address, baseDir)
	if objects.IsRemote(location) {
		location = strings.TrimRight(location, "/")
	} else if info, err := os.Stat(location); err == nil && !info.IsDir() {
		return "", sqlerr.New(sqlerr.WrongObjectType, "%s is a file, and a Delta table is a directory", location).
			WithHint("Give the table's directory. For a single file, use a FILES source or a FILE sink.")
	}
	return location, err
}

// Open makes no request.
func Open(location string, options objects.Options) (*Table, error) {
	store, err := objects.Open(location, options)
	return &Table{Location: location, Store: store}, err
}

// Address returns an object's whole name, for people.
func (t *Table) Address(name string) string { return t.Location + "/" + name }

// Name returns the object that a path in the log stands for. The log is data,
// so it may not lead out of the table.
func (t *Table) Name(uri string) (string, error) {
	name, err := url.PathUnescape(uri)
	if err != nil || name == "" {
		return "", sqlerr.New(sqlerr.DataCorrupted, "the log of %s has the invalid path %q", t.Location, uri)
	}
	whole := name
	if scheme, rest, found := strings.Cut(name, ":/"); found && !strings.ContainsAny(scheme, "/=") {
		switch strings.ToLower(scheme) {
		case "file":
			whole = "/" + strings.TrimLeft(rest, "/")
		case "s3", "s3a", "s3n":
			whole = "s3:/" + rest
		}
	} else if name[0] != '/' {
		whole = t.Address(name)
	}
	name, inside := strings.CutPrefix(whole, t.Address(""))
	if name = path.Clean(name); !inside || name == ".." || strings.HasPrefix(name, "../") {
		return "", sqlerr.Unsupported("a Delta table with files outside its location").
			WithDetail("The log of %s names %s.", t.Location, uri).WithHint("Make a deep clone of the table.")
	}
	return name, nil
}

// Passing reports whether an error may go away with nothing done here: the
// store cannot be reached, or something is not in it yet.
func Passing(err error) bool {
	var told *sqlerr.Error
	return errors.As(err, &told) &&
		(told.Code == sqlerr.IOError || told.Code == sqlerr.UndefinedFile || told.Code == sqlerr.InsufficientPrivilege)
}

// missing is an error for users that is also fs.ErrNotExist.
type missing struct{ told *sqlerr.Error }

func (m missing) Error() string      { return m.told.Error() }
func (m missing) Unwrap() error      { return m.told }
func (missing) Is(target error) bool { return target == fs.ErrNotExist }

func storeError(err error) error {
	if err == nil || errors.As(err, new(*sqlerr.Error)) {
		return err
	}
	return sqlerr.New(sqlerr.IOError, "%v", err)
}

func (t *Table) open(ctx context.Context, name string) (objects.Object, error) {
	object, err := t.Store.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing{sqlerr.New(sqlerr.UndefinedFile, "the Delta table needs the file %s, which is not there", t.Address(name)).
			WithHint("It may have been removed by VACUUM, or by hand.")}
	}
	return object, storeError(err)
}

// Put writes an object of the table.
func (t *Table) Put(ctx context.Context, name string, content []byte) error {
	return storeError(t.Store.Put(ctx, name, bytes.NewReader(content), int64(len(content))))
}

// List returns the objects whose names begin with prefix and sort above after.
func (t *Table) List(ctx context.Context, prefix, after string) ([]objects.Info, error) {
	found, err := t.Store.List(ctx, prefix, after)
	return found, storeError(err)
}

// NewID returns a random UUID.
func NewID() string {
	id := make([]byte, 16)
	rand.Read(id)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return formatUUID(id)
}

func formatUUID(id []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
