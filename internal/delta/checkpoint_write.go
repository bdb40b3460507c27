package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	nested "github.com/parquet-go/parquet-go"

	"github.com/freshet-db/freshet/sql/types"
)

// checkpointRow is an action as a classic checkpoint has it.
type checkpointRow struct {
	Protocol    *Protocol    `parquet:"protocol,optional"`
	Metadata    *Metadata    `parquet:"metaData,optional"`
	Transaction *Transaction `parquet:"txn,optional"`
	Add         *Add         `parquet:"add,optional"`
	Remove      *Remove      `parquet:"remove,optional"`
}

// NeedsCheckpoint reports whether enough commits have passed since the last
// one. A checkpoint's cost follows the table, so a large table waits longer.
func (s *Snapshot) NeedsCheckpoint() bool {
	const fewestCommits, mostCommits, actionsPerCommit = 10, 100, 100
	interval, err := strconv.Atoi(s.Metadata.Configuration["delta.checkpointInterval"])
	if err != nil || interval < 1 {
		interval = min(max((len(s.Files)+len(s.Tombstones))/actionsPerCommit, fewestCommits), mostCommits)
	}
	return s.Version-max(s.Checkpointed, 0) >= int64(interval)
}

// WriteCheckpoint writes a classic checkpoint of a snapshot that is ForWriting,
// and then _last_checkpoint. It lets go of the tombstones that have expired.
func (s *Snapshot) WriteCheckpoint(ctx context.Context, now time.Time) error {
	if retention, known := s.tombstoneRetention(); known {
		maps.DeleteFunc(s.Tombstones, func(_ [2]string, r *Remove) bool { return r.DeletionTimestamp < now.UnixMilli()-retention })
	}
	rows := []checkpointRow{{Protocol: &s.Protocol}, {Metadata: &s.Metadata}}
	for _, transaction := range s.Transactions {
		rows = append(rows, checkpointRow{Transaction: transaction})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		add := *s.Files[name]
		add.DataChange = false
		rows = append(rows, checkpointRow{Add: &add})
	}
	for _, tombstone := range s.Tombstones {
		remove := *tombstone
		remove.DataChange = false
		rows = append(rows, checkpointRow{Remove: &remove})
	}
	var file bytes.Buffer
	if err := nested.Write(&file, rows, nested.Compression(&nested.Snappy), nested.DataPageVersion(1),
		nested.DefaultEncodingFor(nested.ByteArray, &nested.Plain)); err != nil {
		return err
	}
	name := versionPrefix(s.Version) + ".checkpoint.parquet"
	if err := s.table.Store.PutIfAbsent(ctx, name, bytes.NewReader(file.Bytes()), int64(file.Len())); err != nil && !errors.Is(err, fs.ErrExist) {
		return storeError(err)
	}
	last, err := json.Marshal(hint{Version: s.Version, Size: int64(len(rows))})
	if err == nil {
		err = s.table.Put(ctx, hintName, last)
	}
	if err == nil {
		s.Checkpointed = s.Version
	}
	return err
}

// tombstoneRetention is in milliseconds. Where it cannot be read, no tombstone expires.
func (s *Snapshot) tombstoneRetention() (int64, bool) {
	text := cmp.Or(s.Metadata.Configuration["delta.deletedFileRetentionDuration"], "1 week")
	span, err := types.ParseSpan(strings.TrimPrefix(strings.ToLower(text), "interval"), 0)
	if err != nil {
		return 0, false
	}
	span, fits := span.InMicros()
	return span.Micros / 1000, fits
}
