package files

import (
	"context"

	"github.com/freshet-db/freshet/internal/objects"
)

// origin is where the files of a pattern are: on this machine, or in a bucket.
type origin interface {
	// list returns all the files, or fails. It calls enter before it reads a directory.
	list(ctx context.Context, enter func(directory string)) (map[string]stamp, error)
	// stat returns those of some paths that are files.
	stat(ctx context.Context, paths []string) (map[string]stamp, error)
	// open gives errChanged if the file is no longer the one that was listed.
	open(ctx context.Context, path string, listed stamp) (*version, error)
	// expect says which files will be opened next, in order, until it is called again.
	expect(ctx context.Context, paths []string, listed map[string]stamp)
}

func openOrigin(p pattern, connection objects.Options) (origin, error) {
	if !p.isRemote() {
		return directory{p}, nil
	}
	store, err := objects.Open(p.root, connection)
	return &bucket{pattern: p, store: store}, err
}

// directory is the origin of a local pattern.
type directory struct{ pattern }

func (d directory) stat(_ context.Context, paths []string) (map[string]stamp, error) {
	present := map[string]stamp{}
	for _, path := range paths {
		if err := addIfFile(present, path); err != nil {
			return nil, err
		}
	}
	return present, d.checkRoot()
}

func (directory) open(_ context.Context, path string, listed stamp) (*version, error) {
	v, err := openVersion(path)
	if err != nil || v.stamp.Inode == listed.Inode {
		return v, err
	}
	// Renames and rotations must be followed again before another file counts as an
	// edit. The path is asked too, as some file systems give an open file another inode.
	if now, regular, err := statFile(path); err != nil || !regular || now.Inode != listed.Inode {
		v.Close()
		return nil, errChanged
	}
	return v, nil
}

func (directory) expect(context.Context, []string, map[string]stamp) {}
