package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Reader gives the bytes of a backup. It checks each part before it gives any of it.
type Reader struct {
	Manifest Manifest

	ctx      context.Context
	location string
	store    objects.Store
	next     int
	unread   []byte
}

// Open reads the manifest at a resolved address.
func Open(ctx context.Context, location string, options objects.Options) (*Reader, error) {
	store, err := objects.Open(location, options)
	if err != nil {
		return nil, err
	}
	r := &Reader{ctx: ctx, location: location, store: store}
	encoded, err := objects.Read(ctx, store, manifestName)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := store.Stat(ctx, partName(0)); err == nil {
			return nil, sqlerr.New(sqlerr.UndefinedFile, "the backup at %s was not finished: it has no %s", location, manifestName).WithHint("Restore another one.")
		}
		return nil, sqlerr.New(sqlerr.UndefinedFile, "there is no backup at %s", location).WithHint("Name the directory or prefix that has the file %s.", manifestName)
	case err != nil:
		return nil, err
	case json.Unmarshal(encoded, &r.Manifest) != nil || r.Manifest.Version < 1:
		return nil, r.damaged(manifestName, "damaged")
	case r.Manifest.Version > manifestVersion:
		return nil, fmt.Errorf("the backup at %s has version %d, and this Freshet reads versions up to %d: use a newer Freshet", location, r.Manifest.Version, manifestVersion)
	}
	return r, nil
}

func (r *Reader) damaged(name, how string) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the file %s of the backup at %s is %s", name, r.location, how).WithHint("Copy the backup again, or restore another one.")
}

func (r *Reader) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.next == len(r.Manifest.Parts) {
			return 0, io.EOF
		}
		name := partName(r.next)
		part, err := objects.Read(r.ctx, r.store, name)
		switch {
		case r.ctx.Err() != nil:
			return 0, r.ctx.Err()
		case errors.Is(err, fs.ErrNotExist):
			return 0, r.damaged(name, "missing")
		case err != nil:
			return 0, err
		case digest(part) != r.Manifest.Parts[r.next]:
			return 0, r.damaged(name, "damaged")
		}
		r.unread, r.next = part, r.next+1
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
