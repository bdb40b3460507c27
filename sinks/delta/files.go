package delta

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/internal/parquet"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A file ends at the first of these. Taking out one row rewrites its file, so
// the current rows are kept in smaller files than a log is.
const (
	currentFileRows = 1 << 16
	logFileRows     = 1 << 20
	fileBytes       = 32 << 20
)

// A file's name begins with one of these, the sink's id and an epoch.
const (
	ownPrefix = "part-freshet-"
	// keptPrefix is for what is left of a file that the table had before the sink.
	keptPrefix = "kept-freshet-"
)

// fullTag marks a file that ended at a limit, which compaction leaves alone.
const fullTag = "freshet.full"

// dataFile is a file of the table.
type dataFile struct {
	add *delta.Add
	// rows is from its statistics, or zero.
	rows int64
	// index has the low half of each row's identity, in order. It is nil until it is needed.
	index []uint64
}

func (w *writer) namePrefix(prefix string, epoch int64) string {
	return fmt.Sprintf("%s%s-%d-", prefix, w.state.Sink, epoch)
}

func (w *writer) owns(name string) bool { return strings.HasPrefix(name, ownPrefix+w.state.Sink) }

// inherited reports whether a file's rows were in the table before the sink.
func (w *writer) inherited(f *dataFile) bool {
	return !w.owns(f.add.Path) && w.ifExists == "append" &&
		(f.add.ModificationTime <= w.state.Inherited || strings.HasPrefix(f.add.Path, keptPrefix+w.state.Sink))
}

func (w *writer) fileRows() int64 {
	if w.current {
		return currentFileRows
	}
	return logFileRows
}

func (w *writer) fileBytes() int64 { return 2 * int64(w.def.Memory.Buffer(fileBytes/2)) }

func (w *writer) chargeIndex(index []uint64) {
	w.indexBytes += 8 * len(index)
	w.charge.Set(w.def.Memory, w.indexBytes)
}

// liveFiles returns the snapshot's files, the sink's latest first.
func (w *writer) liveFiles() []*dataFile {
	maps.DeleteFunc(w.files, func(name string, f *dataFile) bool {
		add := w.snapshot.Files[name]
		return add == nil || add.DeletionVector.ID() != f.add.DeletionVector.ID()
	})
	w.indexBytes = 0
	for _, f := range w.files {
		w.chargeIndex(f.index)
	}
	live := make([]*dataFile, 0, len(w.snapshot.Files))
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(w.snapshot.Files))) {
		if w.files[name] == nil {
			var stats struct{ NumRecords int64 }
			_ = json.Unmarshal([]byte(w.snapshot.Files[name].Stats), &stats) // Statistics are optional.
			w.files[name] = &dataFile{add: w.snapshot.Files[name], rows: stats.NumRecords}
		}
		live = append(live, w.files[name])
	}
	return live
}

// read visits a file's rows.
func (w *writer) read(f *dataFile, visit func(*batch.Batch) error) error {
	projection := &delta.Projection{Zone: time.UTC}
	for i, column := range w.columns {
		column.NotNull = false
		projection.Outputs = append(projection.Outputs, delta.Output{Column: column, Field: &w.fields[i]})
	}
	return w.table.Scan(w.ctx, projection, f.add, 0, math.MaxInt64, func(piece delta.Piece) error {
		if len(piece.Bad) > 0 {
			return sqlerr.New(sqlerr.DataException, "cannot read row %d of %s: %s", piece.Bad[0].Number+1, w.table.Address(f.add.Path), piece.Bad[0].Reason)
		}
		return visit(piece.Rows)
	})
}

// fileWriter writes rows to as many files as they need.
type fileWriter struct {
	sink       *writer
	prefix     string
	dataChange bool
	done       []*dataFile

	// encoder is nil between files.
	encoder *parquet.Writer
	content bytes.Buffer
	stats   *delta.Statistics
	index   []uint64
	indexed bool
}

func (w *writer) newFileWriter(prefix string, dataChange bool) *fileWriter {
	return &fileWriter{sink: w, prefix: prefix, dataChange: dataChange}
}

// write adds each row once.
func (f *fileWriter) write(rows *batch.Batch) error {
	if rows.Len() == 0 {
		return nil
	}
	if f.encoder == nil {
		f.encoder = parquet.NewWriter(&f.content, f.sink.columns, parquet.WriterOptions{Delta: true})
		f.stats, f.index, f.indexed = delta.NewStatistics(f.sink.columns), nil, f.sink.indexing
	}
	if err := f.encoder.Write(rows); err != nil {
		return err
	}
	if f.stats.Add(rows); f.indexed {
		f.index = f.sink.appendIndex(f.index, rows)
	}
	if f.full() {
		return f.finish()
	}
	return nil
}

func (f *fileWriter) full() bool {
	return f.encoder.Rows() >= f.sink.fileRows() || f.encoder.Bytes() >= f.sink.fileBytes()
}

// finish stores the file that is open, if any.
func (f *fileWriter) finish() error {
	if f.encoder == nil {
		return nil
	}
	add := &delta.Add{
		Path:            f.sink.namePrefix(f.prefix, f.sink.epoch) + strings.ToLower(rand.Text()[:12]) + ".snappy.parquet",
		PartitionValues: map[string]string{}, ModificationTime: time.Now().UnixMilli(), DataChange: f.dataChange, Stats: f.stats.String(),
	}
	if f.full() {
		add.Tags = map[string]string{fullTag: "true"}
	}
	if err := f.encoder.Close(); err != nil {
		return err
	}
	add.Size = int64(f.content.Len())
	slices.Sort(f.index)
	f.sink.chargeIndex(f.index)
	f.done = append(f.done, &dataFile{add: add, rows: f.encoder.Rows(), index: slices.Clone(f.index)})
	content := f.content.Bytes()
	f.encoder, f.content = nil, bytes.Buffer{}
	return f.sink.table.Put(f.sink.ctx, add.Path, content)
}

// take hands over the files that are done.
func (f *fileWriter) take() []*dataFile {
	done := f.done
	f.done = nil
	return done
}
