package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Writer makes a backup, which is none until Finish.
type Writer struct {
	ctx      context.Context
	location string
	store    objects.Store
	part     []byte
	manifest Manifest
}

// Create begins a backup at a resolved address, which must hold nothing.
func Create(ctx context.Context, location string, options objects.Options) (*Writer, error) {
	store, err := objects.Open(location, options)
	if err != nil {
		return nil, err
	}
	w := &Writer{ctx: ctx, location: location, store: store, manifest: Manifest{Version: manifestVersion}}
	empty, err := w.isEmpty()
	if err == nil && !empty {
		err = sqlerr.New(sqlerr.DuplicateFile, "%s is not empty", location).WithHint("A backup replaces nothing. Give it a new or empty directory, or prefix.")
	}
	return w, err
}

func (w *Writer) isEmpty() (bool, error) {
	if objects.IsRemote(w.location) {
		listed, err := w.store.List(w.ctx, "", "")
		return len(listed) == 0, err
	}
	entries, err := os.ReadDir(w.location)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }), err
}

func (w *Writer) Write(data []byte) (n int, err error) {
	for n < len(data) && err == nil {
		taken := min(len(data)-n, partSize-len(w.part))
		if w.part, n = append(w.part, data[n:n+taken]...), n+taken; len(w.part) == partSize {
			err = w.putPart()
		}
	}
	return n, err
}

func (w *Writer) putPart() error {
	m, part := &w.manifest, w.part
	m.Parts, m.Bytes, w.part = append(m.Parts, digest(part)), m.Bytes+int64(len(part)), part[:0]
	return w.put(partName(len(m.Parts)-1), part)
}

func (w *Writer) put(name string, contents []byte) error {
	return w.store.Put(w.ctx, name, bytes.NewReader(contents), int64(len(contents)))
}

// Finish makes the backup whole and durable.
func (w *Writer) Finish(lastCommit time.Time) (Manifest, error) {
	if len(w.part) > 0 {
		if err := w.putPart(); err != nil {
			return w.manifest, err
		}
	}
	w.manifest.LastCommit = lastCommit.UTC()
	encoded, err := json.MarshalIndent(w.manifest, "", "  ")
	if err != nil {
		return w.manifest, err
	}
	return w.manifest, w.put(manifestName, append(encoded, '\n'))
}

// Abandon tries to remove what was written, so that the address can be used again.
func (w *Writer) Abandon() {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), patience)
	defer cancel()
	if len(w.manifest.Parts) == 0 {
		return
	}
	err := w.store.Delete(ctx, manifestName)
	for i := 0; i < len(w.manifest.Parts) && err == nil; i++ {
		err = w.store.Delete(ctx, partName(i))
	}
}
