package files

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/objects"
)

// Up to mostAhead objects of at most aheadBytes are fetched before their turn,
// since a small object costs little but its round trip.
const (
	mostAhead  = 8
	aheadBytes = 4 << 20
)

// bucket is the origin of a pattern on S3.
type bucket struct {
	pattern
	store objects.Store
	// expected has the small objects that are not being fetched yet, and ahead those that are.
	expected []string
	ahead    map[string]chan fetched
}

type fetched struct {
	object objects.Object
	err    error
}

// objectStamp has whole seconds, which is all that a single object's headers give.
func objectStamp(info objects.Info) stamp {
	return stamp{Size: info.Size, Modified: info.Modified.Truncate(time.Second).UnixNano(), Tag: info.Tag}
}

func (b *bucket) name(path string) string { return strings.TrimPrefix(path, b.root+"/") }

func (b *bucket) list(ctx context.Context, _ func(string)) (map[string]stamp, error) {
	if name := b.fixedPrefix(); b.namesOneFile() && formatByName(name) != "" {
		// Reading one object needs no right to list its bucket.
		if found, err := b.stat(ctx, []string{b.root + "/" + name}); err == nil && len(found) > 0 {
			return found, nil
		}
	}
	listed, err := b.store.List(ctx, b.fixedPrefix(), "")
	found := make(map[string]stamp, len(listed))
	for _, info := range listed {
		if path := b.root + "/" + info.Name; b.matches(path) {
			found[path] = objectStamp(info)
		}
	}
	return found, err
}

func (b *bucket) stat(ctx context.Context, paths []string) (map[string]stamp, error) {
	present := map[string]stamp{}
	for _, path := range paths {
		info, err := b.store.Stat(ctx, b.name(path))
		if errors.Is(err, fs.ErrNotExist) {
			// The answer is the same if the bucket is gone, which only a listing tells.
			if _, err = b.store.List(ctx, b.name(path), ""); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		present[path] = objectStamp(info)
	}
	return present, nil
}

func (b *bucket) expect(ctx context.Context, paths []string, listed map[string]stamp) {
	for _, unwanted := range b.ahead {
		if result := <-unwanted; result.err == nil {
			result.object.Close()
		}
	}
	b.expected, b.ahead = nil, map[string]chan fetched{}
	for _, path := range paths {
		if listed[path].Size <= aheadBytes {
			b.expected = append(b.expected, path)
		}
	}
	b.fetchAhead(ctx)
}

func (b *bucket) fetchAhead(ctx context.Context) {
	for ; len(b.expected) > 0 && len(b.ahead) < mostAhead; b.expected = b.expected[1:] {
		path, result := b.expected[0], make(chan fetched, 1)
		b.ahead[path] = result
		go func() { result <- b.fetch(ctx, path) }()
	}
}

func (b *bucket) fetch(ctx context.Context, path string) (result fetched) {
	result.object, result.err = b.store.Open(ctx, b.name(path))
	return result
}

func (b *bucket) open(ctx context.Context, path string, listed stamp) (*version, error) {
	var result fetched
	if early := b.ahead[path]; early != nil {
		result = <-early
		delete(b.ahead, path)
		b.fetchAhead(ctx)
	} else {
		result = b.fetch(ctx, path)
	}
	if result.err != nil {
		return nil, result.err
	}
	found := objectStamp(result.object.Info())
	if found.Tag == listed.Tag && found.Size == listed.Size {
		// A store whose listing gives another time must not have the object fetched at each poll.
		found = listed
	}
	return &version{Closer: result.object, stamp: found, opened: time.Now(), input: result.object}, nil
}
