package files

import (
	"maps"
	"slices"
	"time"
)

// look brings the source up to date with some paths. Those in present are files.
func (s *source) look(paths []string, present map[string]stamp) error {
	s.examined = true
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if err := s.followRenames(paths, present); err != nil {
		return err
	}
	if err := s.removeMissing(paths, present); err != nil {
		return err
	}
	for _, path := range paths {
		found, exists := present[path]
		if !exists {
			continue
		}
		if f := s.files[path]; f != nil && f.Stamp == found && f.Complete && f.Trusted {
			s.endWait(path)
		} else if err := s.examine(path, found); err != nil {
			return err
		}
		if s.waits[path] == nil && s.writers[path] == writerClosed {
			delete(s.writers, path)
		}
		if s.commitIsDue() {
			if err := s.commit(); err != nil {
				return err
			}
		}
	}
	return s.commit()
}

func (s *source) lookAtAll() error {
	began := time.Now()
	present, err := s.pattern.list(s.ctx, s.watcher.watch)
	s.listing = time.Since(began)
	if err != nil {
		return stall{err}
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(present)), maps.Keys(s.waits))
	for path := range s.files {
		if _, exists := present[path]; !exists {
			paths = append(paths, path)
		}
	}
	return s.look(paths, present)
}

// lookAt looks at the given paths and at those whose wait is due.
func (s *source) lookAt(paths []string) error {
	now := time.Now()
	for path, w := range s.waits {
		if !w.due.After(now) {
			paths = append(paths, path)
		}
	}
	present := map[string]stamp{}
	for _, path := range paths {
		found, regular, err := statFile(path)
		if err != nil {
			return stall{err}
		}
		if regular {
			present[path] = found
		}
	}
	if err := s.pattern.checkRoot(); err != nil {
		return stall{err}
	}
	return s.look(paths, present)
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
	if f.Stamp = to; to != (stamp{}) {
		s.inodes[to.Inode] = f
	}
}

// followRenames moves known files to the paths where they now are, so that
// their rows are neither read again nor, for a moment, doubled.
func (s *source) followRenames(paths []string, present map[string]stamp) error {
	moves := map[*file]string{}
	for _, path := range paths {
		found, exists := present[path]
		if f := s.inodes[found.Inode]; exists && f != nil && moves[f] == "" && s.hasMoved(f, path, found) {
			moves[f] = path
		}
	}
	for f := range moves {
		delete(s.files, f.path())
		if _, exists := present[f.path()]; !exists {
			s.endWait(f.path())
		}
	}
	for f, path := range moves {
		if replaced := s.files[path]; replaced != nil {
			if err := s.remove(replaced, s.keepDeleted); err != nil {
				return err
			}
		}
		s.files[path], f.Path = f, []byte(path)
		if s.layout.hasPath || s.keys != nil || f.Rejects || len(f.Held) > 0 {
			// The old path is in its rows, their order or their rejections.
			f.Complete, f.Position.Provisional = false, true
		}
		f.Trusted = false
		s.pending.save(f)
	}
	return s.keepRotated(paths, present)
}

// hasMoved also compares contents, since a new file can get a deleted one's inode.
func (s *source) hasMoved(f *file, path string, found stamp) bool {
	if there := s.files[path]; f.Length == 0 || there != nil && there.Stamp.Inode == found.Inode {
		return false
	}
	if old, exists, err := statFile(f.path()); err != nil || exists && old.Inode == found.Inode {
		return false
	}
	v, err := openVersion(path)
	if err != nil {
		return false
	}
	defer v.file.Close()
	intact, err := v.beginsWith(f.Length, f.Hash)
	return err == nil && intact
}

// keepRotated keeps the rows of a log that was renamed out of the source, where
// a new file at its path would otherwise count as an edit.
func (s *source) keepRotated(paths []string, present map[string]stamp) error {
	for i := 0; s.keepDeleted && i < len(paths); i++ {
		found, exists := present[paths[i]]
		if f := s.files[paths[i]]; exists && f != nil && f.Stamp.Inode != found.Inode {
			if name := otherName(paths[i], f.Stamp.Inode); name != "" && !isIgnored(name) {
				if err := s.remove(f, true); err != nil {
					return err
				}
			}
		}
	}
	return nil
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
			if searched++; searched <= mostSearched {
				if name := otherName(path, f.Stamp.Inode); name != "" && isIgnored(name) {
					s.waits[path].due = now.Add(graceBackup)
				}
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
			if err := s.remove(f, s.keepDeleted); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove forgets a file. Its rows and rejections go too, unless keep is set.
func (s *source) remove(f *file, keep bool) error {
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
			s.keys.drop(&s.layout, f.id, c, crowded)
			return nil
		}
		for row := range c.rows.Diffs {
			c.rows.Diffs[row] = -1
		}
		return s.pending.send(c.rows)
	})
}
