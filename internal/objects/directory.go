package objects

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// directory is a local store. An object is written under a hidden name that
// begins with draftPrefix, and then given its own.
type directory string

const draftPrefix = ".freshet-draft-"

func (d directory) path(name string) string {
	return filepath.Join(string(d), filepath.FromSlash(name))
}

func infoOf(name string, file fs.FileInfo) Info {
	return Info{Name: name, Size: file.Size(), Modified: file.ModTime()}
}

func (d directory) List(ctx context.Context, prefix, after string) ([]Info, error) {
	var found []Info
	top, _ := path.Split(prefix)
	for pending := []string{top}; len(pending) > 0; pending = pending[1:] {
		entries, err := os.ReadDir(d.path(pending[0]))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			switch name := pending[0] + entry.Name(); {
			case !strings.HasPrefix(name, prefix) || strings.HasPrefix(entry.Name(), draftPrefix):
			case entry.IsDir():
				pending = append(pending, name+"/")
			case name > after:
				info, err := d.Stat(ctx, name)
				if err == nil {
					found = append(found, info)
				} else if !errors.Is(err, fs.ErrNotExist) {
					return nil, err
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return found, ctx.Err()
}

func (d directory) Stat(_ context.Context, name string) (Info, error) {
	file, err := os.Stat(d.path(name))
	if err != nil {
		return Info{}, err
	}
	if !file.Mode().IsRegular() {
		return Info{}, &fs.PathError{Op: "stat", Path: d.path(name), Err: fs.ErrNotExist}
	}
	return infoOf(name, file), nil
}

type localObject struct {
	*os.File
	info Info
}

func (o localObject) Info() Info { return o.info }

func (d directory) Open(ctx context.Context, name string) (Object, error) {
	// Opening a pipe would hang.
	if _, err := d.Stat(ctx, name); err != nil {
		return nil, err
	}
	file, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	opened, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	return localObject{file, infoOf(name, opened)}, nil
}

func (d directory) Put(_ context.Context, name string, content io.ReaderAt, size int64) error {
	return publish(d.path(name), io.NewSectionReader(content, 0, size), os.Rename)
}

func (d directory) PutIfAbsent(_ context.Context, name string, content io.ReaderAt, size int64) error {
	return publish(d.path(name), io.NewSectionReader(content, 0, size), os.Link)
}

func publish(target string, content *io.SectionReader, place func(draft, target string) error) error {
	parent := filepath.Dir(target)
	if err := MakeDirectory(parent); err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(parent, draftPrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.CopyN(draft, content, content.Size())
	if err := cmp.Or(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := place(draft.Name(), target); err != nil {
		return err
	}
	return SyncDirectory(parent)
}

// MakeDirectory durably makes a local directory and those above it.
func MakeDirectory(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeDirectory(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncDirectory(filepath.Dir(dir))
}

// SyncDirectory makes the names in a local directory durable.
func SyncDirectory(dir string) error {
	opened, err := os.Open(dir)
	if err != nil {
		return err
	}
	return cmp.Or(opened.Sync(), opened.Close())
}

func (d directory) Delete(_ context.Context, name string) error {
	if err := os.Remove(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
