package files

import (
	"os"
	"path/filepath"
	"slices"
)

// followRotations finds the logs that were renamed out of the address, where
// on_delete = 'keep' follows them for as long as they exist: their writers may not
// have finished, and their last lines may be unread. It adds them to present, and returns them.
func (s *source) followRotations(paths []string, present map[string]stamp) (rotated []string) {
	if !s.keepDeleted || s.pattern.isRemote() {
		return nil
	}
	outsiders := map[string][]string{}
	for _, path := range paths {
		f := s.files[path]
		if f == nil || f.Stamp.isOf(present[path]) {
			continue
		}
		directory, own := filepath.Split(path)
		if f.Rotated {
			// Whatever has its name now is not in the address.
			delete(present, path)
		}
		if outsiders[directory] == nil {
			outsiders[directory] = slices.DeleteFunc(namesIn(directory), func(name string) bool {
				return isIgnored(name) || s.pattern.matches(directory+name)
			})
		}
		name, found := otherName(directory, own, outsiders[directory], func(name string, found stamp) bool {
			_, compressed := withoutCompression(name)
			return found.isOf(f.Stamp) || compressed && s.isCompressedAt(f, directory+name)
		})
		if name != "" {
			rotated = append(rotated, directory+name)
			defer func() { present[directory+name] = found }()
		}
	}
	return rotated
}

// namesIn is empty, and not nil, for a directory that cannot be read.
func namesIn(directory string) []string {
	entries, _ := os.ReadDir(directory)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// otherName returns the one of some names that a file has taken in place of its own, or "".
func otherName(directory, own string, names []string, isIt func(string, stamp) bool) (string, stamp) {
	for _, name := range names {
		if derivesFrom(name, own) {
			if found, regular, _ := statFile(directory + name); regular && isIt(name, found) {
				return name, found
			}
		}
	}
	return "", stamp{}
}

// isBackedUp reports whether a missing file has the name of a backup now.
func isBackedUp(f *file) bool {
	directory, own := filepath.Split(f.path())
	name, _ := otherName(directory, own, namesIn(directory), func(_ string, found stamp) bool { return found.isOf(f.Stamp) })
	return name != "" && isIgnored(name)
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
	compressed := s.addCompressions(paths, present, moves)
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
		// The old path may be in its rows, their order or their rejections.
		outdated := s.layout.hasPath || s.keys != nil || f.Rejects || len(f.Held) > 0 || !samePartition(f.path(), path)
		s.files[path], f.Path, f.Trusted, f.Rotated = f, []byte(path), false, !s.pattern.matches(path)
		if outdated && !s.settings.AppendOnly && !f.Rotated {
			f.Complete, f.Position.Provisional = false, true
		}
		if compressed[f] {
			// Positions are in the unpacked contents, so decoding goes on where it was.
			s.bytesRead -= f.Length
			f.fingerprint, f.Complete = fingerprint{}, false
			s.restamp(f, present[path])
		}
		s.pending.save(f)
	}
	return nil
}

// hasMoved also compares contents, since a new file can get a deleted one's inode.
func (s *source) hasMoved(f *file, path string, found stamp) bool {
	if there := s.files[path]; there != nil && there.Stamp.isOf(found) || !f.Stamp.isOf(found) || f.Length == 0 && s.pattern.matches(path) {
		return false
	}
	if old, exists, err := statFile(f.path()); err != nil || exists && old.Inode == found.Inode {
		return false
	}
	v, err := openVersion(path)
	if err != nil {
		return false
	}
	defer v.Close()
	intact, err := v.seemsToBeginWith(f.fingerprint)
	if f.Length <= sampledBytes {
		intact, err = v.beginsWith(f.fingerprint)
	}
	return err == nil && intact
}
