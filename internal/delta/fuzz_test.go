package delta

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// oneObject is a store in memory that can only be read.
type oneObject struct {
	objects.Store
	name    string
	content []byte
}

type openObject struct {
	*bytes.Reader
	info objects.Info
}

func (o openObject) Info() objects.Info { return o.info }
func (openObject) Close() error         { return nil }

func (s oneObject) Stat(_ context.Context, name string) (objects.Info, error) {
	if name != s.name {
		return objects.Info{}, fs.ErrNotExist
	}
	return objects.Info{Name: name, Size: int64(len(s.content))}, nil
}

func (s oneObject) Open(ctx context.Context, name string) (objects.Object, error) {
	info, err := s.Stat(ctx, name)
	return openObject{bytes.NewReader(s.content), info}, err
}

func (s oneObject) List(ctx context.Context, _, _ string) ([]objects.Info, error) {
	info, err := s.Stat(ctx, s.name)
	return []objects.Info{info}, err
}

func tableOfOne(name string, content []byte) *Table {
	return &Table{Location: "/table", Store: oneObject{name: name, content: content}}
}

// refused reports whether there is an error, which has to be one for users.
func refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && !errors.As(err, new(*sqlerr.Error)) {
		t.Fatalf("a bare error: %v", err)
	}
	return err != nil
}

// fuzzLog replays a log of one file. What is read must stay in the table, and be the same once written again.
func fuzzLog(f *testing.F, name string) {
	f.Fuzz(func(t *testing.T, content []byte) {
		s, err := tableOfOne(name, content).Snapshot(t.Context(), Latest, ForWriting)
		if refused(t, err) {
			return
		}
		refused(t, s.CheckWritable(true))
		s.tombstoneRetention()
		actions := []Action{{Protocol: &s.Protocol}, {Metadata: &s.Metadata}}
		for name, add := range s.Files {
			if actions = append(actions, Action{Add: add}); slices.Contains(strings.Split(name, "/"), "..") {
				t.Fatalf("%q leaves the table", name)
			}
		}
		lines, err := encodeActions(actions)
		check(t, err)
		again, err := tableOfOne(CommitName(0), lines).Snapshot(t.Context(), Latest, ForReading)
		if check(t, err); !maps.EqualFunc(s.Files, again.Files, func(a, b *Add) bool { return a.DeletionVector.ID() == b.DeletionVector.ID() }) {
			t.Fatalf("the files %v became %v", s.Files, again.Files)
		}
	})
}

func FuzzCommit(f *testing.F) {
	f.Add([]byte(creation + addA + addB + `{"remove":{"path":"file:///table/a"}}{"txn":{"appId":"a","version":1}}`))
	f.Add([]byte(creation + `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"],"writerFeatures":[]}}`))
	fuzzLog(f, CommitName(0))
}

func FuzzCheckpoint(f *testing.F) {
	table, _ := checkpointed(f)
	name := versionPrefix(0) + ".checkpoint.parquet"
	content, err := objects.Read(f.Context(), table.Store, name)
	check(f, err)
	f.Add(content)
	fuzzLog(f, name)
}

func FuzzSchema(f *testing.F) {
	f.Add(oneColumn, "none", "12")
	f.Add(`{"type":"struct","fields":[{"name":"a","type":"decimal(5, 2)"},{"name":"b","type":"timestamp"},{"name":"c","type":"binary"}]}`, "", "2020-01-01 10:00:00")
	f.Add(`{"type":"struct","fields":[{"name":"a","type":{"type":"map","keyType":"date","valueType":{"type":"array","elementType":"long"}},
"metadata":{"delta.columnMapping.id":1,"delta.columnMapping.physicalName":"x","delta.typeChanges":[{"fromType":"byte","toType":"long"}]}}]}`, "id", "{}")
	f.Fuzz(func(t *testing.T, text, mapping, partition string) {
		schema, err := NewSchema(Protocol{Reader: 2}, Metadata{SchemaString: text, Configuration: map[string]string{mappingProperty: mapping}})
		if refused(t, err) {
			return
		}
		for _, field := range schema.Fields {
			natural, known := field.Type.SQL()
			if !known {
				continue
			}
			if !Convertible(natural, natural) {
				t.Fatalf("%s cannot be read as its own type %s", field.Type, natural)
			}
			for _, to := range []types.Type{natural, types.Of(types.Text), types.Of(types.JSONB)} {
				_, err := partitionValue(partition, field.Type, to, time.UTC)
				refused(t, err)
			}
		}
	})
}

func FuzzDeletionVector(f *testing.F) {
	var dense, runs []uint64
	for row := range uint64(5000) {
		dense, runs = append(dense, 3*row), append(runs, row+row/1000)
	}
	for _, rows := range [][]uint64{nil, {3, 4, 1 << 32}, dense, runs} {
		f.Add(encodeBitmap(rows...), int64(len(rows)), int32(1))
	}
	f.Fuzz(func(t *testing.T, encoded []byte, cardinality int64, offset int32) {
		read := func(file []byte, storage, location string, offset *int32, size int) bool {
			vector := &DeletionVector{Storage: storage, Location: location, Offset: offset, Size: int32(size), Cardinality: cardinality}
			rows, err := tableOfOne("v", file).deletedRows(t.Context(), &Add{DeletionVector: vector})
			if refused(t, err) {
				return false
			}
			if !rows.IsEmpty() && (!rows.Contains(rows.Minimum()) || !rows.Contains(rows.Maximum())) {
				t.Fatal("the bitmap lacks its own bounds")
			}
			return true
		}
		if read(nil, "i", encodeZ85(encoded), nil, len(encoded)) != read(vectorFile(encoded), "p", "v", nil, len(encoded)) {
			t.Fatal("a vector reads differently inline and in a file")
		}
		read(encoded, "p", "v", &offset, int(cardinality))
		read(nil, "u", string(encoded), &offset, len(encoded))
	})
}
