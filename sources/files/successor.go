package files

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// A file may live on as another: compressed, or saved anew under its name. This
// file tells such a successor from a stranger.

func withoutCompression(path string) (plain string, compressed bool) {
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension), slices.Contains(compressedExtensions, extension)
}

// derivesFrom reports whether a name may be one that rotation, a backup or a compressor has made of another.
func derivesFrom(name, own string) bool {
	return name != own && strings.Contains(name, strings.TrimSuffix(own, filepath.Ext(own)))
}

// addCompressions adds to moves the known files that have left their paths for compressed ones, and returns them.
func (s *source) addCompressions(paths []string, present map[string]stamp, moves map[*file]string) map[*file]bool {
	arrived := map[string][]string{}
	for _, path := range paths {
		if found, exists := present[path]; exists && !s.pattern.isRemote() {
			if _, compressed := withoutCompression(path); compressed && (s.inodes[found.Inode] == nil || !s.inodes[found.Inode].Stamp.isOf(found)) {
				arrived[filepath.Dir(path)] = append(arrived[filepath.Dir(path)], path)
			}
		}
	}
	if len(arrived) == 0 {
		return nil
	}
	compressed := map[*file]bool{}
	for _, f := range s.files {
		if moves[f] != "" || !s.mayGetCompressed(f) {
			continue
		}
		directory, own := filepath.Dir(f.path()), filepath.Base(f.path())
		i := slices.IndexFunc(arrived[directory], func(path string) bool {
			return derivesFrom(filepath.Base(path), own) && s.isCompressedAt(f, path)
		})
		if i >= 0 {
			moves[f], compressed[f] = arrived[directory][i], true
			arrived[directory] = slices.Delete(arrived[directory], i, i+1)
		}
	}
	return compressed
}

// mayGetCompressed reports whether a file is plain, and has contents by which to know it again.
func (s *source) mayGetCompressed(f *file) bool {
	_, compressed := withoutCompression(f.path())
	return !compressed && f.Length > 0 && !s.format.whole
}

// isCompressedAt reports whether a file has left its path, and another unpacks to what was read of it, or to more.
func (s *source) isCompressedAt(f *file, path string) bool {
	if !s.mayGetCompressed(f) {
		return false
	}
	if old, exists, err := statFile(f.path()); err != nil || exists && old.isOf(f.Stamp) {
		return false
	}
	v, err := openVersion(path)
	if err != nil {
		return false
	}
	defer v.Close()
	if v.stamp.Changed < f.Stamp.Changed {
		return false
	}
	unpacked, err := s.unpack(s.ctx, v)
	if err != nil {
		return false
	}
	defer unpacked.close()
	intact, err := (&version{stamp: stamp{Size: unpacked.size}, input: unpacked}).beginsWith(f.fingerprint)
	return err == nil && intact && unpacked.spool != nil
}

// awaitsRemovalOfPlain holds back a new compressed file for a moment, in which
// its compressor may remove the file that it was made from.
func (r *reading) awaitsRemovalOfPlain(path string) bool {
	plain, compressed := withoutCompression(path)
	due := time.Unix(0, r.stamp.Changed).Add(graceMissing / 2)
	if wait := time.Until(due); !compressed || r.files[path] != nil || r.files[plain] == nil || wait <= 0 || wait > graceMissing {
		return false
	}
	r.await(path, unsteady).due = due
	return true
}

// leaveToStranger keeps the rows of the known file, under on_delete = 'keep', if
// another has taken its name. One that repeats half of them is taken for an edit
// that was saved as a new file, as many editors do.
func (r *reading) leaveToStranger() error {
	if r.intact || !r.keepDeleted || r.file.Stamp.isOf(r.stamp) {
		return nil
	}
	unmatched, rows, repeated := map[xxh3.Uint128]int{}, 0, 0
	identity := func(c *chunk, row int) xxh3.Uint128 {
		r.scratch = r.layout.appendData(r.scratch[:0], c.rows, row)
		return xxh3.Hash128(r.scratch)
	}
	err := r.eachChunk(r.file.id, 0, r.file.Chunks, func(c *chunk) error {
		for row := range c.lines {
			unmatched[identity(c, row)]++
			rows++
		}
		return r.ctx.Err()
	})
	if err == nil && !r.file.Forgotten {
		_, err = r.decode(func(_ decoder, c *chunk, _ bool) error {
			for row := range c.lines {
				if id := identity(c, row); unmatched[id] > 0 {
					unmatched[id]--
					repeated++
				}
			}
			return nil
		})
	}
	if err != nil || !r.file.Forgotten && 2*repeated >= rows {
		return err
	}
	path := r.file.path()
	if err := r.remove(r.file, true); err != nil {
		return err
	}
	r.file, r.intact = r.fileAt(path), true
	return nil
}
