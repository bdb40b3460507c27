package files

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/types"
)

// claim is a record's row, which wants a key or, with a negative diff, gives it up.
type claim struct {
	path        string
	file, chunk uint64
	index       int32
	line        int64
	packed      string
	diff        int64
	// identity is the hash of the data columns, under an envelope of changes.
	identity xxh3.Uint128
}

func compareClaims(a, b claim) int {
	return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.file, b.file),
		cmp.Compare(a.chunk, b.chunk), cmp.Compare(a.index, b.index))
}

// keyIndex decides which row has each key: the primary key, or for changes without
// one, the row's data. It is rebuilt from the chunks at each start.
type keyIndex struct {
	fold fold
	// claims has the rows of each key, in order unless the key is touched.
	claims claimStore
	// touched has the hashes of the keys that may have changed since the last commit, and before each with its committedKey.
	touched spill.Table
	before  spill.Log
	record  []byte
	scratch []byte
}

// committedKey is a key as the last commit left it.
type committedKey struct {
	winner string // packed
	copies int64
	twins  bool
}

func (k *keyIndex) outcome(claims []claim) (committedKey, verdict) {
	if len(claims) == 0 {
		return committedKey{}, verdict{}
	}
	v := k.fold(claims)
	return committedKey{claims[v.winner].packed, v.copies, len(v.losers) > 0}, v
}

func (c committedKey) appendTo(dst []byte) []byte {
	if dst = binary.AppendVarint(appendPart(dst, c.winner), c.copies); c.twins {
		return append(dst, 1)
	}
	return dst
}

// committedKey reads the rest of a record.
func (r *fieldReader) committedKey() committedKey {
	c := committedKey{winner: string(r.bytes()), copies: r.number()}
	c.twins = len(r.rest) > 0
	return c
}

func (k *keyIndex) sorted(key string) []claim {
	claims := k.claims.of(key)
	slices.SortFunc(claims, compareClaims)
	return claims
}

func (k *keyIndex) touch(key string) {
	if k.touched.Add(xxh3.HashString128(key), 1) == 1 {
		was, _ := k.outcome(k.sorted(key))
		k.record = was.appendTo(appendPart(k.record[:0], key))
		k.before.Add(k.record)
	}
}

func (k *keyIndex) untouch() {
	k.touched.Reset()
	k.before.Reset()
}

func (k *keyIndex) keyOf(l *layout, rows *batch.Batch, row int) string {
	if k.scratch = rows.AppendKey(k.scratch[:0], l.key, row); len(l.key) == 0 {
		k.scratch = l.appendData(k.scratch, rows, row)
	}
	return string(k.scratch)
}

// add takes the claims of a chunk, which is committed already or else touches their keys.
func (k *keyIndex) add(l *layout, id uint64, c *chunk, committed bool) error {
	for row, line := range c.lines {
		key := k.keyOf(l, c.rows, row)
		if !committed {
			k.touch(key)
		}
		var identity xxh3.Uint128
		if l.ofChanges() {
			k.scratch = l.appendData(k.scratch[:0], c.rows, row)
			identity = xxh3.Hash128(k.scratch)
		}
		k.scratch = batch.PackRow(k.scratch[:0], c.rows.Columns, row)
		k.claims.add(key, claim{c.path, id, c.number, int32(row), line, string(k.scratch), c.rows.Diffs[row], identity})
	}
	return k.claims.relieve()
}

// drop removes the claims of a file's chunks from c on, for the keys in c.
func (k *keyIndex) drop(l *layout, id uint64, c *chunk, crowded map[string]bool) error {
	for row := range c.lines {
		key := k.keyOf(l, c.rows, row)
		if crowded[key] {
			continue
		}
		k.touch(key)
		if len(k.claims.of(key)) > mostMovedClaims {
			crowded[key] = true
		}
		k.claims.remove(key, func(old claim) bool { return old.file == id && old.chunk >= c.number })
	}
	return k.claims.relieve()
}

func (s *source) loadKeys(files []*file) error {
	if s.keys != nil {
		s.keys.untouch()
		s.keys.claims.release()
	}
	s.keys = &keyIndex{fold: foldOf(&s.layout), claims: newClaimStore(s.memory), touched: spill.Table{Memory: s.memory}, before: spill.Log{Memory: s.memory}}
	for _, f := range files {
		err := s.eachChunk(f.id, 0, f.Chunks, func(c *chunk) error {
			return cmp.Or(s.keys.add(&s.layout, f.id, c, true), s.ctx.Err())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// resolveKeys turns the touched keys into retractions, then insertions, and
// lists their twins.
func (s *source) resolveKeys() error {
	if s.keys == nil {
		return nil
	}
	k, insertions := s.keys, spill.Log{Memory: s.memory}
	defer insertions.Reset()
	defer k.untouch()
	send := func(change committedKey) error {
		if change.copies == 0 {
			return nil
		}
		k.scratch = append(k.scratch[:0], change.winner...)
		s.pending.rows.AppendPacked(k.scratch, change.copies)
		return s.pending.flushIfFull()
	}
	err := k.before.Each(func(_ int64, record []byte) error {
		r := fieldReader{record}
		key, was := string(r.bytes()), r.committedKey()
		claims := k.sorted(key)
		now, v := k.outcome(claims)
		if was.twins || now.twins {
			if err := s.listTwins(key, claims, v); err != nil {
				return err
			}
		}
		if was.copies = -was.copies; now.winner == was.winner {
			was.copies, now.copies = min(was.copies+now.copies, 0), max(was.copies+now.copies, 0)
		}
		if now.copies != 0 {
			k.record = now.appendTo(k.record[:0])
			insertions.Add(k.record)
		}
		return cmp.Or(send(was), k.claims.relieve())
	})
	if err != nil {
		return err
	}
	return insertions.Each(func(_ int64, record []byte) error { return send((&fieldReader{record}).committedKey()) })
}

func (s *source) listTwins(key string, claims []claim, v verdict) error {
	stateKey := []byte(twinsPrefix + key)
	stored, err := s.host.Get(stateKey)
	if err != nil {
		return err
	}
	old, err := decodeRejections(stored)
	if err != nil {
		return err
	}
	var twins []rejection
	row := batch.New(s.layout.types)
	for _, i := range v.losers {
		row.Reset()
		row.AppendPacked([]byte(claims[i].packed), 1)
		twin := s.twin(row, 0, location(claims[i].path, claims[i].line), location(claims[v.winner].path, claims[v.winner].line))
		if claims[i].diff < 0 {
			twin.Reason = "the record retracts a row that the files do not have"
		} else if i == v.winner {
			twin.Reason = "the row is inserted more often than retracted, and its key allows one copy"
		}
		twins = append(twins, twin)
	}
	if err := s.checkPolicy(twins); err != nil || !s.pending.relist(old, twins) {
		return err
	}
	if len(twins) == 0 {
		s.pending.open().Delete(stateKey)
	} else {
		s.pending.put(stateKey, encodeJSON(twins))
	}
	return nil
}

// twin rejects a row whose key is taken. The record is its values, as CSV.
func (s *source) twin(rows *batch.Batch, row int, at, winner string) rejection {
	texts := make([]string, len(rows.Columns))
	for i := range texts {
		if v := &rows.Columns[i]; !v.IsNull(row) {
			texts[i] = format.Printable(string(types.FormatText(nil, v, row, s.spec.Zone)))
		}
	}
	var names, values []string
	for _, column := range s.layout.key {
		names, values = append(names, s.layout.columns[column].Name), append(values, texts[column])
	}
	texts = texts[:len(s.spec.Columns)]
	for i, text := range texts {
		if strings.ContainsAny(text, ",\"\r\n") {
			texts[i] = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
		}
	}
	reason := fmt.Sprintf("duplicate key (%s)=(%s): the row at %s has it first",
		strings.Join(names, ", "), strings.Join(values, ", "), winner)
	return rejection{Location: at, Reason: reason, Record: strings.Join(texts, ",")}
}
