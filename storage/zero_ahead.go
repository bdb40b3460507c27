package storage

import "github.com/cockroachdb/pebble/v2/vfs"

// zeroedAhead is a log of Pebble's that has zeros written past its end. A sync of blocks that have been
// written before need not record the file's length or its blocks, and takes half as long.
// Pebble reads zeros as the end of the log, as it does what a reused one has left.
type zeroedAhead struct {
	vfs.File
	room *room
	// written is where the log ends, and length where the file does.
	written, length int64
}

var zeros [256 << 10]byte

func zeroAhead(log vfs.File, room *room) vfs.File {
	info, err := log.Stat()
	if err != nil {
		return log
	}
	return &zeroedAhead{File: log, room: room, length: info.Size()}
}

func (f *zeroedAhead) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	if f.written += int64(max(n, 0)); err != nil || f.written <= f.length {
		return n, err
	}
	if f.length = f.written; f.room.isPlenty() {
		// A short log stays short.
		ahead := zeros[:min(f.written, int64(len(zeros)))]
		_, _ = f.WriteAt(ahead, f.written) // They only save time.
		f.length += int64(len(ahead))
	}
	return n, nil
}
