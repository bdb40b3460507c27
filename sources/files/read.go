package files

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
)

// reading is one visit to a file that may have changed.
type reading struct {
	*source
	*version
	file     *file
	activity activity
	// intact says that the file still begins with the bytes that its rows came from.
	intact bool
}

// examine brings the rows of the file at path up to date, or notes what it waits for.
func (s *source) examine(path string, listed stamp) error {
	v, err := openVersion(path)
	if errors.Is(err, fs.ErrPermission) {
		s.endWait(path)
		return s.hold(s.fileAt(path), []rejection{{Location: format.Printable(path), Reason: "the file cannot be read: permission denied"}})
	}
	r := &reading{source: s, version: v}
	var ready bool
	if err == nil {
		defer v.file.Close()
		if replacedSince(listed, path, v) {
			err = errChanged
		} else {
			ready, err = r.prepare(path)
		}
	}
	switch {
	case isGone(err) || errors.Is(err, errChanged):
		s.await(path, unsteady).due = time.Now().Add(time.Millisecond)
		return nil
	case err != nil && v == nil:
		return stall{ioError(err)}
	case err != nil || !ready:
		return err
	}
	return r.read()
}

// replacedSince reports that another file has taken the path since it was listed,
// so renames and rotations must be followed again before it counts as an edit.
// The path is asked too, as some file systems give an open file another inode.
func replacedSince(listed stamp, path string, v *version) bool {
	if v.stamp.Inode == listed.Inode {
		return false
	}
	now, regular, err := statFile(path)
	return err != nil || !regular || now.Inode != listed.Inode
}

// prepare reports whether the file is to be decoded now. Unless it succeeds, it
// changes nothing.
func (r *reading) prepare(path string) (ready bool, err error) {
	// With the stamp taken first and confirmed last, a writer cannot come and go unseen.
	if r.activity = r.observe(path, r.version); r.stillWaits(path, r.activity) {
		return false, nil
	}
	if err := r.snapshot(); err != nil {
		return false, err
	}
	known := r.files[path]
	if r.intact = known == nil; !r.intact {
		if r.intact, err = r.beginsWith(known.Length, known.Hash); err != nil {
			return false, err
		}
	}
	if now, err := r.restat(); err != nil {
		return false, err
	} else if now != r.stamp && now.Size <= r.stamp.Size {
		return false, errChanged
	} else if now != r.stamp {
		r.activity.writer, r.activity.quiet = writerOpen, 0
	}
	if !r.intact && !r.activity.saved(r.waits[path]) {
		r.awaitWriter(path, rewritten, r.activity)
		return false, nil
	}
	r.file = r.fileAt(path)
	if f := r.file; r.intact && f.Complete && len(f.Held) == 0 && f.Stamp.Size == r.stamp.Size {
		if f.Stamp != r.stamp || r.stamp.outlasts(r.opened) {
			r.record(true)
		}
		r.endWait(path)
		return false, nil
	}
	return true, nil
}

// record saves the file as of this version.
func (r *reading) record(complete bool) {
	r.restamp(r.file, r.stamp)
	r.file.Complete, r.file.Trusted = complete, r.stamp.outlasts(r.opened)
	r.pending.save(r.file)
}

// start returns where decoding begins, and the first chunk that it replaces.
func (r *reading) start() (format.Position, uint64) {
	if !r.intact || r.file.Position.Provisional {
		return format.Position{}, 0
	}
	return r.file.Position, r.file.Settled
}

// decode visits the pieces from the start on, with their metadata.
func (r *reading) decode(visit func(d *format.Decoder, c *chunk, tail bool) error) (*format.Decoder, error) {
	from, _ := r.start()
	d := format.NewDecoder(&r.spec, r.version, r.stamp.Size, from, !r.intact || r.activity.finished())
	c := &chunk{path: r.file.path(), rows: batch.New(r.layout.types)}
	for {
		more, err := d.Next(r.piece)
		if !more {
			return d, err
		}
		r.layout.fill(c, r.piece, r.stamp)
		if err := cmp.Or(visit(d, c, r.piece.Tail), r.ctx.Err()); err != nil {
			return d, err
		}
	}
}

func (r *reading) read() error {
	f, path := r.file, r.file.path()
	if r.settings.OnError == sources.Hold {
		if held, err := r.vet(); err != nil || held {
			return err
		}
	}
	_, first := r.start()
	// Adding to a file can be committed piece by piece. An edit cannot.
	divisible, settled := r.intact && first == f.Settled, first
	var rev *revision
	begin := func() (err error) {
		if rev == nil {
			rev, err = r.revise(f, first)
			f.Rejects = f.Rejects && first > 0
		}
		return err
	}
	d, err := r.decode(func(d *format.Decoder, c *chunk, tail bool) error {
		if err := begin(); err != nil {
			return err
		}
		if err := rev.add(c); err != nil || tail {
			return err
		}
		// Only once the old tail has been passed is it known what replaces it.
		if settled = rev.next; !divisible || d.Position().Offset <= f.Stamp.Size && rev.end > rev.first || !r.commitIsDue() {
			return nil
		}
		if err := r.advance(rev, d, settled, false); err != nil {
			return err
		}
		return r.commit()
	})
	if err != nil {
		return err
	}
	if rev == nil && d.Unfinished() {
		// The old tail stays until there is something to put in its place.
		r.awaitWriter(path, unfinished, r.activity)
		return nil
	}
	if !r.intact && r.stamp.Size > snapshotBytes {
		err = r.confirm()
	}
	if err == nil {
		err = begin()
	}
	if err == nil {
		err = r.advance(rev, d, settled, !d.Unfinished())
	}
	if r.endWait(path); d.Unfinished() {
		r.awaitWriter(path, unfinished, r.activity)
	}
	return err
}

// advance makes what has been decoded the file's stored version.
func (r *reading) advance(rev *revision, d *format.Decoder, settled uint64, complete bool) error {
	if err := rev.finish(); err != nil {
		return err
	}
	f := r.file
	r.pending.relist(f.Held, nil)
	r.bytesRead += r.hashed - f.Length
	f.Held, f.Position, f.Settled, f.Length, f.Hash = nil, d.Position(), settled, r.hashed, r.hasher.Sum64()
	r.record(complete)
	return nil
}
