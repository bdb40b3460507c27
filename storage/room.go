package storage

import (
	"errors"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// room shares out the last of a disk. Pebble cannot go on after a write has failed,
// so others are refused first: writes when the reserve is reached, and then files.
// A part of the reserve is held as ballast, files that nobody else can take and
// that are deleted when their space is needed.
type room struct {
	fs  FS
	dir string
	// reserve is zero on a disk that does not tell its size.
	reserve int64

	mutex sync.Mutex
	// free is what the disk had at measuredAt, less what has been written since.
	free       int64
	measuredAt time.Time
	// written counts bytes since the store was opened. A restart or a checkpoint needs room in proportion.
	written int64
	// pieces is the number of files of ballast.
	pieces int64
}

const (
	largestReserve, smallestReserve = 128 << 20, 2 << 20
	piecesPerReserve                = 64
	leastBallast                    = 1 << 20
	measureEvery                    = 100 * time.Millisecond
)

// purpose decides how much of the reserve a write has to leave.
type purpose int

const (
	forWrites purpose = iota // new data: all of it
	forFiles                 // checkpoints and compactions, which free space in the end: what Pebble needs
)

// CheckRoom fails with 53100 while the disk is too full for new data. It is cheap.
// Commits are never refused, and files only later, so that what is small or frees space can go on.
func (s *Store) CheckRoom() error { return s.room.take(0, forWrites) }

// HasPlentyOfRoom reports whether the disk is so far from full that no epoch can fill it.
func (s *Store) HasPlentyOfRoom() bool { return s.room.isPlenty() }

func (r *room) isPlenty() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.measureIfStale()
	return r.reserve == 0 || r.free > 8*largestReserve
}

// init finds the ballast of an earlier run, and makes none yet.
func (r *room) init(files FS, dir string) {
	r.fs, r.dir = files, dir
	usage, err := files.GetDiskUsage(dir)
	if err != nil || usage.TotalBytes == 0 {
		return
	}
	r.reserve, r.free = int64(min(max(usage.TotalBytes/8, smallestReserve), largestReserve)), int64(usage.AvailBytes)
	for {
		if _, err := files.Stat(r.piecePath(r.pieces)); err != nil {
			return
		}
		r.pieces++
	}
}

// memTableLimit keeps Pebble's logs and flushes within its part of the reserve.
func (r *room) memTableLimit() int64 {
	if r.reserve == 0 {
		return largestReserve / 8
	}
	return r.reserve / 8
}

func (r *room) pieceSize() int64 { return r.reserve / piecesPerReserve }

func (r *room) piecePath(piece int64) string {
	return r.fs.PathJoin(r.dir, ballastDirectory, strconv.FormatInt(piece, 10))
}

// wantedBallast grows with use, so that a small database stays small. Half of it is for Pebble alone.
func (r *room) wantedBallast() int64 { return min(max(r.written, leastBallast), r.reserve/2) }

// use counts bytes that are written whatever is left.
func (r *room) use(bytes int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.free, r.written = r.free-bytes, r.written+bytes
	r.measureIfStale()
}

// take counts bytes that are about to be written, or refuses them.
func (r *room) take(bytes int64, p purpose) error {
	if r.reserve == 0 {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	floor := r.reserve
	if p == forFiles {
		floor = r.wantedBallast() / 2
	}
	left := func() int64 { return r.free + r.pieces*r.pieceSize() }
	if r.measureIfStale(); left()-bytes < floor {
		if r.measure(); left()-bytes < floor {
			return sqlerr.New(sqlerr.DiskFull, "the disk that holds %s is full", r.dir).
				WithDetail("It has %d kB left, and the last %d kB are kept for DROP and for restarts.", left()>>10, r.reserve>>10).WithHint(makeRoomHint)
		}
	}
	r.free -= bytes
	return nil
}

// wrote counts bytes that take has allowed, and that a checkpoint may have to write again.
func (r *room) wrote(bytes int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.written += bytes
}

func (r *room) measureIfStale() {
	if r.reserve != 0 && (time.Since(r.measuredAt) >= measureEvery || r.lacksBallast()) {
		r.measure()
	}
}

// lacksBallast reports whether more should be made. None is while writes are refused.
func (r *room) lacksBallast() bool {
	held := r.pieces * r.pieceSize()
	return held < r.wantedBallast() && r.free+held >= r.reserve
}

// measure keeps its estimate if the disk does not answer.
func (r *room) measure() {
	if usage, err := r.fs.GetDiskUsage(r.dir); err == nil {
		r.free = int64(usage.AvailBytes)
	}
	r.measuredAt = time.Now()
	for r.lacksBallast() {
		if err := r.addPiece(); err != nil {
			// As under a quota, which the disk's own figures do not show.
			_ = r.fs.Remove(r.piecePath(r.pieces))
			if isFull(err) {
				r.free = 0
			}
			return
		}
		r.pieces, r.free = r.pieces+1, r.free-r.pieceSize()
	}
}

func (r *room) addPiece() error {
	if err := r.fs.MkdirAll(r.fs.PathJoin(r.dir, ballastDirectory), 0o700); err != nil {
		return err
	}
	piece, err := r.fs.Create(r.piecePath(r.pieces), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	// Elsewhere Preallocate succeeds and does nothing.
	zeros := r.pieceSize()
	if runtime.GOOS == "linux" && piece.Preallocate(0, r.pieceSize()) == nil {
		zeros = 1
	}
	_, err = piece.WriteAt(make([]byte, zeros), r.pieceSize()-zeros)
	return errors.Join(err, piece.Close())
}

// giveUpBallast is for a write that found the disk full. It frees one piece, since
// whoever filled the disk may take the rest, and reports whether there was one.
func (r *room) giveUpBallast() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.free, r.measuredAt = 0, time.Now()
	if r.pieces == 0 {
		return false
	}
	r.pieces--
	_ = r.fs.Remove(r.piecePath(r.pieces))
	return true
}

// freeForFile is giveUpBallast for a file's write, which leaves Pebble its half.
func (r *room) freeForFile(p purpose) bool {
	r.mutex.Lock()
	r.free, r.measuredAt = 0, time.Now()
	spare := p == forFiles && (r.pieces-1)*r.pieceSize() >= r.wantedBallast()/2
	r.mutex.Unlock()
	return spare && r.giveUpBallast()
}
