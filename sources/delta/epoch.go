package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// epoch is one change in the making. The source is as it was until commit.
type epoch struct {
	*source
	change     sources.Change
	next       head
	nextLayout *layout
	// files has those that change, with nil for one that goes.
	files map[string]*file
	// folded has the sums of a change log's diffs.
	folded batch.Tally
	bytes  int
	record []byte
}

func (s *source) newEpoch(next head, l *layout) *epoch {
	next.Loading, next.LastFile = s.head.Loading || s.layout == nil, s.head.LastFile
	return &epoch{source: s, change: s.host.Begin(), next: next, nextLayout: l, files: map[string]*file{}, folded: batch.Tally{Memory: s.def.Memory}}
}

// abort does nothing after commit.
func (e *epoch) abort() {
	e.change.Abort()
	e.folded.Reset()
}

func (s *source) newBatch() *batch.Batch { return batch.New(types.ColumnTypes(readColumns(s.def))) }

func (e *epoch) newFile(name string, add *delta.Add) *file {
	e.next.LastFile++
	f := &file{Number: e.next.LastFile, Add: *add, Layout: e.nextLayout.digest, Stored: !e.settings.AppendOnly && !e.settings.Once}
	f.Add.Stats, f.Add.Tags = "", nil
	e.files[name] = f
	return f
}

// send passes on changes to the rows that the table's files hold.
func (e *epoch) send(rows *batch.Batch) error {
	if e.def.Envelope == "diff" {
		e.fold(rows)
		return nil
	}
	return e.sendToEngine(rows)
}

func (e *epoch) sendToEngine(rows *batch.Batch) error {
	if rows.Len() == 0 {
		return nil
	}
	if e.settings.AppendOnly && slices.Min(rows.Diffs) < 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "rows of the Delta table were updated or deleted, and the source is append-only").
			WithHint("Drop the source, and create it again without append_only and keep = 'none'.")
	}
	return e.change.Rows(rows)
}

// keep stores the next piece of a file, and rejects its bad rows.
func (e *epoch) keep(name string, f *file, piece delta.Piece) error {
	var rejections []sources.Rejection
	for _, bad := range piece.Bad {
		location := fmt.Sprintf("%s:%d", e.table.Address(name), bad.Number+1)
		if e.settings.OnError != sources.Quarantine {
			return sqlerr.New(sqlerr.DataException, "%s: %s", location, bad.Reason).WithHint("Correct or delete the row in the table.")
		}
		rejection := sources.Rejection{Location: validText(location), Reason: validText(bad.Reason), Record: validText(bad.Record), SeenAt: time.Now().UnixMicro()}
		rejections = append(rejections, rejection)
		e.change.Reject(rejection, 1)
		e.bytes += len(rejection.Record) + len(rejection.Reason)
	}
	if len(rejections) > 0 {
		f.Rejected = true
		putJSON(e.change, f.pieceKey(keyRejections, f.Pieces), rejections)
	}
	if f.Stored {
		e.record = piece.Rows.AppendRecord(e.record[:0])
		e.change.Put(f.pieceKey(keyRows, f.Pieces), e.record)
	}
	f.Pieces, f.Read = f.Pieces+1, piece.Next
	e.bytes += piece.Rows.Bytes()
	return nil
}

func isBadRow(err error) bool {
	code := sqlerr.From(err).Code
	return code == sqlerr.DataException || code == sqlerr.UniqueViolation
}

// forget drops a file, withdraws its rejections, and visits its rows as they are
// stored. A file that was skipped whole is visited only if asked for.
func (e *epoch) forget(name string, withSkipped bool, visit func(*batch.Batch) error) error {
	f := e.source.files[name]
	e.files[name] = nil
	err := e.host.Scan(f.prefix(keyRejections), func(key, value []byte) error {
		var rejections []sources.Rejection
		err := json.Unmarshal(value, &rejections)
		for _, rejection := range rejections {
			e.change.Reject(rejection, -1)
		}
		e.change.Delete(key)
		return err
	})
	switch {
	case err != nil || f.Skipped && !withSkipped || f.Unfinished && f.Read == 0:
		return err
	case !f.Stored:
		return e.readAgain(f, visit)
	}
	rows := e.newBatch()
	return e.host.Scan(f.prefix(keyRows), func(key, value []byte) error {
		if err := rows.DecodeRecord(value); err != nil {
			return err
		}
		e.change.Delete(key)
		return visit(rows)
	})
}

// readAgain gets from the table the rows of a file that are not stored.
func (e *epoch) readAgain(f *file, visit func(*batch.Batch) error) error {
	l, end := e.layout, int64(math.MaxInt64)
	if f.Skipped {
		// These rows are only compared with those of the new files.
		l = e.nextLayout
	}
	if f.Unfinished {
		end = f.Read
	}
	err := e.table.Scan(e.ctx, &l.Projection, &f.Add, 0, end, func(piece delta.Piece) error {
		if f.Skipped {
			clear(piece.Rows.Diffs)
		}
		return visit(piece.Rows)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return sqlerr.New(sqlerr.SnapshotTooOld, "the file %s was rewritten and vacuumed, so old rows cannot be told from new ones", e.table.Address(f.Add.Path)).
			WithHint("Drop the source, and create it again. Without append_only, keep = 'none' and start_version, it needs no old files.")
	}
	return err
}

func (e *epoch) commit(position string) error {
	if err := e.sendFolded(); err != nil {
		return err
	}
	for name, f := range e.files {
		if f == nil {
			e.change.Delete(fileKey(name))
		} else {
			putJSON(e.change, fileKey(name), f)
		}
	}
	putJSON(e.change, []byte{keyHead}, e.next)
	e.change.SetPosition(position)
	if err := e.change.Commit(); err != nil {
		return err
	}
	for name, f := range e.files {
		if e.source.files[name] = f; f == nil {
			delete(e.source.files, name)
		}
	}
	e.head, e.layout = e.next, e.nextLayout
	return nil
}

func validText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
