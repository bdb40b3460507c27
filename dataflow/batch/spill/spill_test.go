package spill

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func hashOf(n int) xxh3.Uint128 { return xxh3.Hash128Seed(nil, uint64(n)) }

func TestTableAgreesWithAMapWithinItsLimit(t *testing.T) {
	pool := &Pool{Limit: 8 << 10}
	table, want, random := Table{Memory: pool.NewAccount()}, map[xxh3.Uint128]Value{}, rand.New(rand.NewPCG(1, 2))
	for range 40_000 {
		hash, v := hashOf(random.IntN(10_000)), Value{random.Int64N(3) - 1, random.Int64N(2)}
		if got := table.Get(hash); got != want[hash] || table.Len() != len(want) || table.Memory.Held() > pool.Limit {
			t.Fatalf("got %v of %d in %d bytes, want %v of %d", got, table.Len(), table.Memory.Held(), want[hash], len(want))
		}
		if want[hash] = v; v == (Value{}) {
			delete(want, hash)
		}
		table.Set(hash, v)
	}
	got := map[xxh3.Uint128]Value{}
	if table.Each(func(hash xxh3.Uint128, v Value) { got[hash] = v }); !maps.Equal(got, want) || table.Memory.Err() != nil {
		t.Errorf("visited %d entries of %d: %v", len(got), len(want), table.Memory.Err())
	}
	if table.Reset(); table.Len() != 0 || len(table.Memory.files) != 0 || pool.held.Load() != 0 {
		t.Error("Reset left something")
	}
}

func TestLogGivesItsRecordsBack(t *testing.T) {
	log, want := Log{Memory: (&Pool{Limit: 8 << 10}).NewAccount()}, map[int64][]byte{}
	defer log.Reset()
	for n := range 1000 {
		record := bytes.Repeat([]byte{byte(n)}, n)
		want[log.Add(record)] = record
	}
	err := log.Each(func(offset int64, record []byte) error {
		again, err := log.At(offset)
		if !bytes.Equal(record, want[offset]) || !bytes.Equal(again, record) {
			t.Fatalf("the wrong record at %d", offset)
		}
		delete(want, offset)
		return err
	})
	if err != nil || len(want) > 0 || log.written == 0 || log.Memory.Held() != 0 {
		t.Errorf("%d records are missing, with %d bytes held: %v", len(want), log.Memory.Held(), err)
	}
}

func TestAFileThatCannotBeMadeFailsTheAccount(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	log := Log{Memory: (&Pool{Limit: 1}).NewAccount()}
	log.Add([]byte("record"))
	if err := log.Each(func(int64, []byte) error { return nil }); err == nil || sqlerr.From(err).Code != sqlerr.IOError {
		t.Errorf("got %v", err)
	}
	if log.Memory.Clear(); log.Memory.Err() != nil || log.Memory.Held() != 0 {
		t.Error("Clear left something")
	}
}
