package files

import (
	"maps"
	"slices"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// look brings the source up to date with some paths. Those in present are files.
func (s *source) look(paths []string, present map[string]stamp) error {
	s.examined = true
	paths = append(paths, s.followRotations(paths, present)...)
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if err := s.followRenames(paths, present); err != nil {
		return err
	}
	for _, path := range paths {
		if s.keepDeleted && s.files[path] == nil && !s.pattern.matches(path) {
			// It had a rotated log's inode, but not its contents.
			delete(present, path)
		}
	}
	if err := s.removeMissing(paths, present); err != nil {
		return err
	}
	s.backlog = backlog{}
	changed := slices.DeleteFunc(paths, func(path string) bool {
		found, exists := present[path]
		if exists && s.isCurrent(path, found) {
			s.endWait(path)
			s.forgetWriter(path)
			return true
		}
		s.backlog.total += found.Size
		return !exists
	})
	defer s.origin.expect(s.ctx, nil, nil)
	s.origin.expect(s.ctx, changed, present)
	for _, path := range changed {
		if err := s.examine(path, present[path]); err != nil {
			return err
		}
		s.backlog.done, s.backlog.part = s.backlog.done+present[path].Size, 0
		if s.forgetWriter(path); s.commitIsDue() {
			if err := s.commit(); err != nil {
				return err
			}
		}
	}
	return s.commit()
}

func (s *source) isCurrent(path string, found stamp) bool {
	f := s.files[path]
	if f == nil || f.Stamp != found || f.stale {
		return false
	}
	f.watched = true
	return f.Complete && f.Trusted && !f.verifyIsDue()
}

func (s *source) forgetWriter(path string) {
	if s.waits[path] == nil && s.writers[path] == writerClosed {
		delete(s.writers, path)
	}
}

func (s *source) lookAtAll() error {
	began := time.Now()
	present, err := s.origin.list(s.ctx, s.watcher.watch)
	if err != nil {
		return stall{err}
	}
	if err := s.checkMounted(len(present)); err != nil {
		return err
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(s.waits)), maps.Keys(s.writers))
	for path, f := range s.files {
		if f.Rotated {
			if err := addIfFile(present, path); err != nil {
				return stall{err}
			}
		}
		if _, exists := present[path]; !exists {
			paths = append(paths, path)
		}
	}
	for path, found := range present {
		if !s.isCurrent(path, found) {
			paths = append(paths, path)
		}
	}
	s.listing = time.Since(began)
	return s.look(paths, present)
}

// checkMounted takes a root without files, on another file system than it had them, for a bare mount point.
func (s *source) checkMounted(listed int) error {
	device := s.pattern.device()
	if listed > 0 || len(s.files) == 0 {
		s.device = device
	} else if s.device != "" && device != s.device {
		return stall{sqlerr.New(sqlerr.IOError, "%q has no files, and is on another file system than before", s.pattern.root).
			WithHint("Mount it again. If it is right as it is, put a file in it.")}
	}
	return nil
}

// lookAt looks at the given paths, at those whose wait is due, and at all that is in some new directories.
func (s *source) lookAt(paths, directories []string) error {
	now := time.Now()
	for path, w := range s.waits {
		if !w.due.After(now) {
			paths = append(paths, path)
		}
	}
	present, err := s.origin.stat(s.ctx, paths)
	for i := 0; err == nil && i < len(directories); i++ {
		err = s.pattern.listBelow(s.ctx, directories[i], s.watcher.watch, present)
	}
	if err != nil {
		return stall{err}
	}
	return s.look(slices.AppendSeq(paths, maps.Keys(present)), present)
}

// fileAt returns the file at path, which is new if none is known there.
func (s *source) fileAt(path string) *file {
	if s.files[path] == nil {
		s.lastID++
		s.files[path] = &file{id: s.lastID, Path: []byte(path)}
	}
	return s.files[path]
}

func (s *source) restamp(f *file, to stamp) {
	if s.inodes[f.Stamp.Inode] == f {
		delete(s.inodes, f.Stamp.Inode)
	}
	if f.Stamp = to; to.Inode != 0 {
		s.inodes[to.Inode] = f
	}
}

// removeMissing removes the files that have been gone for long enough. While
// files keep going, it waits, in case their directory is going too.
func (s *source) removeMissing(paths []string, present map[string]stamp) error {
	const mostSearched = 16
	var gone []*file
	now, searched := time.Now(), 0
	for _, path := range paths {
		if _, exists := present[path]; exists {
			continue
		}
		delete(s.writers, path)
		f := s.files[path]
		if f == nil {
			s.endWait(path)
			continue
		}
		if w := s.waits[path]; w == nil || w.reason != missing {
			s.await(path, missing).due, s.lastVanished = now.Add(graceMissing), now
			if searched++; s.pattern.isRemote() || f.Rotated {
				// Its absence is not the middle of a save.
				s.waits[path].due, s.lastVanished = now, time.Time{}
			} else if searched <= mostSearched && isBackedUp(f) {
				s.waits[path].due = now.Add(graceBackup)
			}
		}
		gone = append(gone, f)
	}
	for _, f := range gone {
		w, calm := s.waits[f.path()], s.lastVanished.Add(graceMissing)
		if calm.After(w.due) && now.Sub(w.since) < longestRemoval {
			w.due = calm
		}
		if !w.due.After(now) {
			s.endWait(f.path())
			if err := s.blame(s.remove(f, s.keepDeleted), f.path()); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove forgets a file. Its rows and rejections go too, unless keep is set.
func (s *source) remove(f *file, keep bool) error {
	if !keep && f.Forgotten {
		return s.forgottenError(f, "removed")
	}
	delete(s.files, f.path())
	s.restamp(f, stamp{})
	s.bytesRead -= f.Length
	switch {
	case keep && s.keys != nil:
		f.Kept = true
		s.pending.save(f)
		return nil
	case keep:
		for number := range f.Chunks {
			s.pending.open().Delete(chunkKey(f.id, number))
		}
	default:
		s.pending.relist(f.Held, nil)
		if err := s.retractAll(f); err != nil {
			return err
		}
	}
	s.pending.open().Delete(fileKey(f.id))
	return nil
}

func (s *source) retractAll(f *file) error {
	crowded := map[string]bool{}
	return s.eachChunk(f.id, 0, f.Chunks, func(c *chunk) error {
		s.pending.relist(c.rejections, nil)
		s.pending.open().Delete(chunkKey(f.id, c.number))
		if s.keys != nil {
			return s.keys.drop(&s.layout, f.id, c, crowded)
		}
		for row := range c.rows.Diffs {
			c.rows.Diffs[row] = -1
		}
		return s.pending.send(c.rows)
	})
}
