package files

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// reading is one visit to a file that may have changed.
type reading struct {
	*source
	*version
	file     *file
	activity activity
	// intact says that the file still begins with the bytes that its rows came
	// from, and sampled that only a sample shows it.
	intact, sampled bool
	// packed says that the file can be read only when it is complete.
	packed bool
	// contents is set unless the file is damaged.
	contents contents
	damaged  error
}

// examine brings the rows of the file at path up to date, or notes what it waits for.
func (s *source) examine(path string, listed stamp) error {
	v, err := s.origin.open(s.ctx, path, listed)
	if errors.Is(err, fs.ErrPermission) {
		s.endWait(path)
		return s.hold(s.fileAt(path), []rejection{{Location: format.Printable(path), Reason: "the file cannot be read: permission denied"}})
	}
	r := &reading{source: s, version: v}
	var ready bool
	if err == nil {
		defer v.Close()
		ready, err = r.prepare(path)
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
	if r.contents, err = s.unpack(s.ctx, v); errors.As(err, new(damage)) {
		r.damaged = err
	} else if err != nil {
		return err
	}
	defer r.contents.close()
	if err := r.leaveToStranger(); err != nil {
		return err
	}
	if !r.intact && r.file.Forgotten {
		return r.forgottenError(r.file, "edited")
	}
	return s.blame(r.read(), path)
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
	packing, err := r.compressionOf(r.version)
	if r.packed = packing != nil || r.format.whole; err == nil {
		err = r.compare(r.files[path])
	}
	if err != nil {
		return false, err
	}
	if now, err := r.restat(); err != nil {
		return false, err
	} else if now != r.stamp && now.Size <= r.stamp.Size {
		return false, errChanged
	} else if now != r.stamp {
		r.activity.writer, r.activity.quiet = writerOpen, 0
	}
	if (!r.intact || r.packed) && !r.activity.saved(r.waits[path]) {
		r.awaitWriter(path, rewritten, r.activity)
		return false, nil
	}
	if r.awaitsRemovalOfPlain(path) {
		return false, nil
	}
	r.file = r.fileAt(path)
	if f := r.file; r.intact && f.Complete && len(f.Held) == 0 && f.Stamp.Size == r.stamp.Size {
		if f.Stamp != r.stamp || r.stamp.outlasts(r.opened) || f.Unverified != r.sampled {
			r.record(true)
		}
		r.endWait(path)
		return false, nil
	}
	return true, nil
}

// compare sets intact. A large file that is the same one, and has grown while it was
// watched or has the same stamp, is taken to have been appended to until it is next verified.
func (r *reading) compare(known *file) (err error) {
	if r.intact = known == nil; r.intact || known.stale || r.format.whole && known.Stamp.Size != r.stamp.Size {
		return nil
	}
	w := r.waits[known.path()]
	r.sampled = known.Length > sampledBytes && r.version.file != nil && !r.settings.Static && !known.verifyIsDue() &&
		known.Stamp.isOf(r.stamp) && (r.stamp.Size > known.Stamp.Size && known.watched || r.stamp == known.Stamp) && (w == nil || w.reason != rewritten)
	if r.sampled {
		r.intact, err = r.seemsToBeginWith(known.fingerprint)
		r.sampled = r.intact
	} else {
		r.intact, err = r.beginsWith(known.fingerprint)
	}
	return err
}

// forgottenError says that rows which are not stored would have to be retracted.
func (s *source) forgottenError(f *file, what string) error {
	path := format.Printable(f.path())
	if !s.settings.Unstored {
		return sqlerr.New(sqlerr.DataException, "%s was %s while it was being read", path, what).WithHint("Try again.")
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s was %s, but with keep = 'none' its rows cannot be retracted", path, what).
		WithHint("Put the file back as it was. With on_delete = 'keep', files may be removed.")
}

// blame names the file in the error that the engine has for an append-only source's retraction.
func (s *source) blame(err error, path string) error {
	if err == nil && s.settings.AppendOnly {
		err = s.pending.flush()
	}
	if errors.Is(err, sources.ErrRetraction) {
		return sqlerr.New(sources.ErrRetraction.Code, "%s: %s", format.Printable(path), sources.ErrRetraction.Message).WithHint("%s", sources.ErrRetraction.Hint)
	}
	return err
}

// record saves the file as of this version.
func (r *reading) record(complete bool) {
	f := r.file
	if r.restamp(f, r.stamp); r.sampled && !f.Unverified {
		f.sampledAt = time.Now()
	}
	f.watched, f.stale = true, false
	f.Complete, f.Trusted, f.Unverified = complete, r.stamp.outlasts(r.opened), r.sampled
	r.pending.save(f)
}

// start returns where decoding begins, and the first chunk that it replaces.
func (r *reading) start() (format.Position, uint64) {
	if !r.intact || r.file.Position.Provisional && !r.file.Forgotten {
		return format.Position{}, 0
	}
	return r.file.Position, r.file.Settled
}

func (r *reading) newDecoder() decoder {
	from, _ := r.start()
	spec, err := r.spec, r.damaged
	if err == nil && r.format.data == 0 {
		spec.Defaults, err = defaultsAt(&r.spec, r.file.path())
	}
	if err != nil {
		return &refusal{err.Error(), from}
	}
	// A tail is compared with what replaces it, so it must be whole.
	if r.forgets() && r.stamp.Size > snapshotBytes && (r.format.whole || r.contents.endsLine()) {
		if unused := r.host.Unused(); unused != nil {
			spec.Unused = unused[:len(spec.Columns)]
		}
	}
	return r.format.decode(&spec, r.contents, from, !r.intact || r.packed || r.activity.finished())
}

// decode visits the pieces from the start on, with their metadata.
func (r *reading) decode(visit func(d decoder, c *chunk, tail bool) error) (decoder, error) {
	d := r.newDecoder()
	defer d.Close()
	c := &chunk{path: r.file.path(), rows: batch.New(r.layout.types)}
	for {
		more, err := d.Next(r.piece)
		if err = cmp.Or(r.readFailure(), err); err != nil || !more {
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
	// Adding rows to a file can be committed piece by piece. An edit cannot, nor
	// can changes, since a piece may end between a row's retraction and its insertion.
	divisible, settled := r.intact && first == f.Settled && !r.layout.ofChanges(), first
	var rev *revision
	defer func() { rev.release() }()
	begin := func() (err error) {
		if rev == nil {
			rev, err = r.revise(f, first)
			f.Rejects = f.Rejects && first > 0
		}
		return err
	}
	d, err := r.decode(func(d decoder, c *chunk, tail bool) error {
		if err := begin(); err != nil {
			return err
		}
		if err := rev.add(c, tail); err != nil || tail {
			return err
		}
		// Only once the old tail has been passed is it known what replaces it.
		inOldTail := rev.end > rev.first && (r.packed || d.Position().Offset <= f.Stamp.Size)
		if settled = rev.next; !divisible || inOldTail || !r.commitIsDue() {
			return nil
		}
		if err := r.advance(rev, d, settled, false); err != nil {
			return err
		}
		if !r.format.whole {
			r.backlog.part = int64(float64(r.stamp.Size) * min(float64(d.Position().Offset)/float64(r.contents.size), 1))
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
func (r *reading) advance(rev *revision, d decoder, settled uint64, complete bool) error {
	read, err := r.fingerprint()
	if err == nil {
		err = rev.finish()
	}
	if err != nil {
		return err
	}
	f := r.file
	r.pending.relist(f.Held, nil)
	r.bytesRead += read.Length - f.Length
	f.Held, f.Position, f.Settled, f.fingerprint = nil, d.Position(), settled, read
	r.record(complete)
	return nil
}
