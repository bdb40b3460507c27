package engine

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// The older entries of a change log are in files: those that a checkpoint needed, and
// those that memory had no room for. Each is a record of uvarints and then its batch records:
//
//	epoch, bytes, batches, files of a large output, the name of each; then any error, as a storedError
//
// A checkpoint has the record "log/RELATION", with the epoch after which the log is
// complete, and "log/RELATION/EPOCH" for each segment.
const logRecord = "log/"

// segment is some entries, which are read together.
type segment struct {
	Through int64  `json:"through"`
	File    uint64 `json:"file"`
	Start   int64  `json:"start"`
	End     int64  `json:"end"`
	// Bytes is the sum of the entries'.
	Bytes int      `json:"bytes"`
	Large []uint64 `json:"large,omitempty"`
	// files has a reference to File, and then to each of Large.
	files []store.File
}

type storedError struct {
	// View is set if the error is that of a view's row.
	View    plan.ID     `json:"view,omitempty"`
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Detail  string      `json:"detail,omitempty"`
	Hint    string      `json:"hint,omitempty"`
}

func retainAll(files []store.File) []store.File {
	for _, f := range files {
		f.Retain()
	}
	return files
}

func releaseAll(files []store.File) {
	for _, f := range files {
		f.Release()
	}
}

// writeSegments writes entries, whose files the caller holds, to one new file.
func (l *changeLog) writeSegments(entries []logEntry) (segments []segment, err error) {
	w := store.Writer{File: l.files.Create()}
	defer w.File.Release()
	for i, entry := range entries {
		if i == 0 || segments[len(segments)-1].Bytes >= min(l.limit/64, 1<<20) {
			segments = append(segments, segment{File: w.File.Name(), Start: w.Offset(), files: []store.File{w.File}})
		}
		s := &segments[len(segments)-1]
		w.Add(entry.appendHeader)
		for _, b := range entry.batches {
			w.Add(b.AppendRecord)
		}
		for _, f := range entry.large {
			s.Large, s.files = append(s.Large, f.Name()), append(s.files, f)
		}
		s.Through, s.End, s.Bytes = entry.epoch, w.Offset(), s.Bytes+entry.bytes
	}
	if err := w.Flush(); err != nil {
		return nil, err
	}
	for _, s := range segments {
		retainAll(s.files)
	}
	return segments, nil
}

func (e *logEntry) appendHeader(dst []byte) []byte {
	for _, number := range []int64{e.epoch, int64(e.bytes), int64(len(e.batches)), int64(len(e.large))} {
		dst = binary.AppendUvarint(dst, uint64(number))
	}
	for _, f := range e.large {
		dst = binary.AppendUvarint(dst, f.Name())
	}
	if e.err == nil {
		return dst
	}
	cause := sqlerr.From(e.err)
	stored := storedError{Code: cause.Code, Message: cause.Message, Detail: cause.Detail, Hint: cause.Hint}
	if failed, ok := errors.AsType[*dataflow.ViewError](e.err); ok {
		stored.View = failed.View
	}
	return append(dst, encodeJSON(stored)...)
}

// read returns the entries after an epoch.
func (s *segment) read(columns []types.Type, after int64) (entries []logEntry, err error) {
	r := store.Reader{File: s.files[0], Offset: s.Start, End: s.End, Ahead: 64 << 10}
	for r.More() {
		header, err := r.Next()
		if err != nil {
			return nil, err
		}
		entry, batches, err := s.decodeHeader(header)
		for ; err == nil && batches > 0; batches-- {
			var record []byte
			if record, err = r.Next(); err == nil && entry.epoch > after {
				entry.batches = append(entry.batches, batch.New(columns))
				err = entry.batches[len(entry.batches)-1].DecodeRecord(record)
			}
		}
		if err != nil {
			return nil, err
		}
		if entry.columns = columns; entry.epoch > after {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (s *segment) decodeHeader(header []byte) (entry logEntry, batches uint64, err error) {
	next := func() uint64 {
		number, length := binary.Uvarint(header)
		header = header[max(length, 0):]
		return number
	}
	entry.epoch, entry.bytes, batches = int64(next()), int(next()), next()
	for range next() {
		entry.large = append(entry.large, s.files[1+slices.Index(s.Large, next())])
	}
	if len(header) == 0 {
		return entry, batches, nil
	}
	var stored storedError
	err = json.Unmarshal(header, &stored)
	cause := &sqlerr.Error{Code: stored.Code, Message: stored.Message, Detail: stored.Detail, Hint: stored.Hint}
	if entry.err = cause; stored.View != 0 {
		entry.err = &dataflow.ViewError{View: stored.View, Err: cause}
	}
	return entry, batches, err
}

// moveToFiles does so with the entries up to an epoch. The caller holds the checkpoints' mutex.
func (l *changeLog) moveToFiles(through int64) error {
	l.mutex.Lock()
	entries := slices.Clone(l.entries[:l.firstAfter(through)])
	for _, entry := range entries {
		defer releaseAll(retainAll(entry.large))
	}
	if l.mutex.Unlock(); len(entries) == 0 {
		return nil
	}
	segments, err := l.writeSegments(entries)
	if err != nil {
		return err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for range l.firstAfter(entries[len(entries)-1].epoch) {
		l.dropEntry()
	}
	for _, s := range segments {
		if s.Through > l.since && !l.released {
			l.segments, l.bytes = append(l.segments, s), l.bytes+s.Bytes
		} else {
			releaseAll(s.files)
		}
	}
	return nil
}

// unsavedBytes returns the size of the entries that the next checkpoint would write.
func (l *changeLog) unsavedBytes() (bytes int64) {
	if l.isTransient() {
		return 0
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for i := range l.entries {
		bytes += l.entries[i].memoryBytes()
	}
	return bytes
}

// addTo gives a checkpoint what the log has up to its epoch.
func (l *changeLog) addTo(p *pendingCheckpoint, id catalog.ID) error {
	if err := l.moveToFiles(p.Epoch); err != nil {
		return err
	}
	add := func(s segment) {
		p.Records[fmt.Sprintf("%s%d/%d", logRecord, id, s.Through)], p.held = encodeJSON(s), append(p.held, s.files...)
	}
	l.mutex.Lock()
	p.Records[fmt.Sprint(logRecord, id)] = encodeJSON(l.since)
	for _, s := range l.segments {
		retainAll(s.files)
		add(s)
	}
	if l.mutex.Unlock(); p.open == nil {
		return nil
	}
	// Nobody may read of the open epoch before it is committed, so it stays out of the log itself.
	for _, output := range *p.open {
		if catalog.ID(output.Relation) == id {
			segments, err := l.writeSegments([]logEntry{newLogEntry(p.Epoch, output)})
			if err != nil {
				return err
			}
			add(segments[0])
		}
	}
	return nil
}

// restore gives an empty log what a checkpoint's records have of it, if anything.
func (l *changeLog) restore(id catalog.ID, columns []types.Column, records map[string][]byte) error {
	name := fmt.Sprint(logRecord, id)
	if records[name] == nil {
		return nil
	}
	if err := json.Unmarshal(records[name], &l.since); err != nil {
		return fmt.Errorf("checkpoint record %s: %w", name, err)
	}
	l.columns = types.ColumnTypes(columns)
	for other, record := range records {
		if !strings.HasPrefix(other, name) || !strings.HasPrefix(other[len(name):], "/") {
			continue
		}
		var s segment
		if err := json.Unmarshal(record, &s); err != nil {
			return fmt.Errorf("checkpoint record %s: %w", other, err)
		}
		for _, file := range append([]uint64{s.File}, s.Large...) {
			f, err := l.files.Open(file)
			if err != nil {
				return err
			}
			s.files = append(s.files, f)
		}
		l.segments, l.bytes = append(l.segments, s), l.bytes+s.Bytes
	}
	slices.SortFunc(l.segments, func(a, b segment) int { return cmp.Compare(a.Through, b.Through) })
	return nil
}

// obsoleteLogs returns those of a checkpoint's records whose logs are gone, and their files.
func (e *Engine) obsoleteLogs(records map[string][]byte) (names []string, files []uint64, err error) {
	for name, record := range records {
		var id catalog.ID
		var through int64
		parts, _ := fmt.Sscanf(name, logRecord+"%d/%d", &id, &through) // The count says which kind it is.
		if parts == 0 || e.sequencer.logs[id] != nil {
			continue
		}
		if names = append(names, name); parts == 2 {
			var s segment
			if err := json.Unmarshal(record, &s); err != nil {
				return nil, nil, fmt.Errorf("checkpoint record %s: %w", name, err)
			}
			files = append(append(files, s.File), s.Large...)
		}
	}
	return names, files, nil
}

// relieveChangeLogs moves their entries to files once those pass their share of memory. It is called between epochs.
func (e *Engine) relieveChangeLogs() {
	held := e.changeLogMemory.Load()
	if held <= e.shares.changeLogs {
		return
	}
	if writing := &e.checkpoints.writing; held > 2*e.shares.changeLogs {
		writing.Lock()
	} else if !writing.TryLock() {
		return
	}
	defer e.checkpoints.writing.Unlock()
	for _, log := range e.sequencer.logs {
		if err := log.moveToFiles(math.MaxInt64); err != nil {
			e.sequencer.unrelieved = err
		}
	}
}
