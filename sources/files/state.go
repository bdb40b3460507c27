package files

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The source's state, with ids and numbers as big-endian uint64s:
//
//	v             the version, one byte
//	d             the device that the files are on, as text
//	f id          a file, as JSON
//	c id number   a chunk of the file's rows and rejections
//	t key         the rejections of the rows that lost a primary key, as JSON
//
//	chunk = part(path), part(rejections as JSON), part(line steps as varints), batch record
//	part  = uvarint length, bytes
const (
	stateVersion = 1
	versionKey   = "v"
	deviceKey    = "d"
	filePrefix   = "f"
	chunkPrefix  = "c"
	twinsPrefix  = "t"
)

var errDamagedState = sqlerr.New(sqlerr.DataCorrupted, "the source's stored state is damaged or from a newer version")

// file is what is known about one file.
type file struct {
	id uint64
	// Path is bytes because a name need not be UTF-8.
	Path  []byte `json:"path"`
	Stamp stamp  `json:"stamp"`
	// Complete says that nothing in the file with this Stamp is left to read,
	// and Trusted that any change to the file changes the Stamp.
	Complete bool `json:"complete,omitempty"`
	Trusted  bool `json:"trusted,omitempty"`
	// The chunks were decoded from the bytes of the fingerprint. Unverified says that
	// only a sample has shown the file to begin with them, since sampledAt.
	fingerprint
	Unverified bool `json:"unverified,omitempty"`
	sampledAt  time.Time
	// watched says that this run has seen the file as it is stored.
	watched bool
	// stale says that RESYNC has yet to decode it again.
	stale bool
	// The first Settled of the Chunks lie before Position. The others are the
	// tail, which is decoded again when the file grows.
	Position format.Position `json:"position"`
	Settled  uint64          `json:"settled"`
	Chunks   uint64          `json:"chunks"`
	// Rejects says that some chunk may have a rejection.
	Rejects bool `json:"rejects,omitempty"`
	// Held are the rejections that keep the file's present version out.
	Held []rejection `json:"held,omitempty"`
	// Kept says that the file is gone and that its rows still hold their keys.
	Kept bool `json:"kept,omitempty"`
	// Rotated says that the file has been renamed out of the address.
	Rotated bool `json:"rotated,omitempty"`
	// Forgotten says that some of its rows are in no chunk.
	Forgotten bool `json:"forgotten,omitempty"`
}

// verifyIsDue keeps verifying to a small share of the time.
func (f *file) verifyIsDue() bool {
	const least, perByte = 10 * time.Second, 100 * time.Nanosecond
	return f.Unverified && time.Since(f.sampledAt) > max(least, time.Duration(f.Length)*perByte)
}

func (f *file) path() string { return string(f.Path) }

// rejection is the stored form of a sources.Rejection.
type rejection struct {
	Location string `json:"location"`
	Reason   string `json:"reason"`
	Record   string `json:"record"`
	SeenAt   int64  `json:"seen_at"`
}

func fileKey(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte(filePrefix), id) }

func chunkKey(id, number uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte(chunkPrefix), id), number)
}

// encodeJSON is for this file's types, which always encode.
func encodeJSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func decodeRejections(encoded []byte) (rejections []rejection, err error) {
	if len(encoded) > 0 && json.Unmarshal(encoded, &rejections) != nil {
		return nil, errDamagedState
	}
	return rejections, nil
}

func loadFiles(host sources.Host) (files []*file, err error) {
	version, err := host.Get([]byte(versionKey))
	if err != nil || version == nil {
		return nil, err
	}
	if len(version) != 1 || version[0] != stateVersion {
		return nil, errDamagedState
	}
	err = host.Scan([]byte(filePrefix), func(key, value []byte) error {
		f := &file{sampledAt: time.Now()}
		if len(key) != len(fileKey(0)) || json.Unmarshal(value, f) != nil {
			return errDamagedState
		}
		f.id = binary.BigEndian.Uint64(key[len(filePrefix):])
		files = append(files, f)
		return nil
	})
	return files, err
}

// chunk is a piece of a file as it was given to the engine.
type chunk struct {
	number uint64
	// path is where the file was at the time.
	path       string
	rejections []rejection
	lines      []int64
	rows       *batch.Batch
}

func appendPart[T string | []byte](dst []byte, part T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

func (c *chunk) appendTo(dst []byte) []byte {
	var rejections []byte
	if len(c.rejections) > 0 {
		rejections = encodeJSON(c.rejections)
	}
	steps, previous := make([]byte, 0, len(c.lines)+binary.MaxVarintLen64), int64(0)
	for _, line := range c.lines {
		steps, previous = binary.AppendUvarint(steps, uint64(line-previous)), line
	}
	return c.rows.AppendRecord(appendPart(appendPart(appendPart(dst, []byte(c.path)), rejections), steps))
}

func (c *chunk) decode(encoded []byte) (err error) {
	var parts [3][]byte
	for i := range parts {
		length, n := binary.Uvarint(encoded)
		if n <= 0 || length > uint64(len(encoded)-n) {
			return errDamagedState
		}
		parts[i], encoded = encoded[n:][:length], encoded[n:][length:]
	}
	c.path, c.lines = string(parts[0]), c.lines[:0]
	if c.rejections, err = decodeRejections(parts[1]); err != nil {
		return err
	}
	for steps, line := parts[2], int64(0); len(steps) > 0; {
		step, n := binary.Uvarint(steps)
		if n <= 0 {
			return errDamagedState
		}
		line += int64(step)
		c.lines, steps = append(c.lines, line), steps[n:]
	}
	if err = c.rows.DecodeRecord(encoded); err == nil && c.rows.Len() != len(c.lines) {
		return errDamagedState
	}
	return err
}

// eachChunk visits the committed chunks of a file, from one number up to another.
func (s *source) eachChunk(id, from, to uint64, visit func(*chunk) error) error {
	c := &chunk{rows: batch.New(s.layout.types)}
	for c.number = from; c.number < to; c.number++ {
		encoded, err := s.host.Get(chunkKey(id, c.number))
		if err == nil {
			err = c.decode(encoded)
		}
		if err == nil {
			err = visit(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
