package delta

import (
	"encoding/binary"
	"encoding/json"
	"maps"

	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/sources"
)

// The first bytes of the state's keys.
const (
	keyHead       = 'h' // the head, as JSON
	keyFile       = 'f' // and a file's name: the file, as JSON
	keyRows       = 'r' // and a file's number and a piece's: a batch record, whose diffs are 1, or 0 for a skipped row
	keyRejections = 'e' // likewise: a list of rejections, as JSON
	keyCount      = 'c' // and a row's hash: the sum of its diffs in a change log, as a varint
)

// head is the version of the table that the source has.
type head struct {
	Version  int64          `json:"version"`
	Anchor   delta.Anchor   `json:"anchor"`
	Protocol delta.Protocol `json:"protocol"`
	Metadata delta.Metadata `json:"metadata"`
	// Loading says that the first load has not ended, so nobody sees the rows
	// and files may be read in part.
	Loading bool `json:"loading,omitempty"`
	// LastFile is the last number given to a file.
	LastFile uint64 `json:"last_file,omitempty"`
}

// file is a data file of the head's version.
type file struct {
	Number uint64    `json:"number"`
	Add    delta.Add `json:"add"`
	// Layout is the digest of the layout that it is read with.
	Layout uint64 `json:"layout"`
	// Skipped says that its rows came before start_version, and were not read.
	Skipped bool `json:"skipped,omitempty"`
	// Stored says that the state has the rows that were read.
	Stored bool   `json:"stored,omitempty"`
	Pieces uint32 `json:"pieces,omitempty"`
	// Rejected says that the state has rejections of its rows.
	Rejected bool `json:"rejected,omitempty"`
	// Unfinished says that only so many rows were Read, deleted ones included.
	Unfinished bool  `json:"unfinished,omitempty"`
	Read       int64 `json:"read,omitempty"`
}

// is reports whether f has the rows that add would give.
func (f *file) is(add *delta.Add, l *layout) bool {
	return f.Layout == l.digest && f.Add.Size == add.Size && f.Add.ModificationTime == add.ModificationTime &&
		f.Add.DeletionVector.ID() == add.DeletionVector.ID() && maps.Equal(f.Add.PartitionValues, add.PartitionValues)
}

func fileKey(name string) []byte { return append([]byte{keyFile}, name...) }

func (f *file) prefix(kind byte) []byte { return binary.BigEndian.AppendUint64([]byte{kind}, f.Number) }

func (f *file) pieceKey(kind byte, piece uint32) []byte {
	return binary.BigEndian.AppendUint32(f.prefix(kind), piece)
}

func putJSON(change sources.Change, key []byte, value any) {
	encoded, _ := json.Marshal(value) // The state has nothing that JSON lacks.
	change.Put(key, encoded)
}

// restore reads the state that earlier runs left.
func (s *source) restore() error {
	encoded, err := s.host.Get([]byte{keyHead})
	if err != nil || encoded == nil {
		return err
	}
	if err := json.Unmarshal(encoded, &s.head); err != nil {
		return err
	}
	if s.layout, err = bind(s.def, s.head.Protocol, s.head.Metadata); err != nil {
		return err
	}
	return s.host.Scan([]byte{keyFile}, func(key, value []byte) error {
		f := &file{}
		s.files[string(key[1:])] = f
		return json.Unmarshal(value, f)
	})
}
