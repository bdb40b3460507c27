package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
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
// one, the row's data. It lives in memory, and is rebuilt from the chunks at each start.
type keyIndex struct {
	fold fold
	// claims has the rows of each key, in order unless the key is touched.
	claims  map[string][]claim
	touched map[string]committedKey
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

func (k *keyIndex) touch(key string) {
	if _, done := k.touched[key]; done || k.touched == nil {
		return
	}
	k.touched[key], _ = k.outcome(k.claims[key])
}

func (k *keyIndex) keyOf(l *layout, rows *batch.Batch, row int) string {
	if k.scratch = rows.AppendKey(k.scratch[:0], l.key, row); len(l.key) == 0 {
		k.scratch = l.appendData(k.scratch, rows, row)
	}
	return string(k.scratch)
}

func (k *keyIndex) add(l *layout, id uint64, c *chunk) {
	for row, line := range c.lines {
		key := k.keyOf(l, c.rows, row)
		k.touch(key)
		var identity xxh3.Uint128
		if l.ofChanges() {
			k.scratch = l.appendData(k.scratch[:0], c.rows, row)
			identity = xxh3.Hash128(k.scratch)
		}
		k.scratch = batch.PackRow(k.scratch[:0], c.rows.Columns, row)
		k.claims[key] = append(k.claims[key], claim{c.path, id, c.number, int32(row), line, string(k.scratch), c.rows.Diffs[row], identity})
	}
}

// drop removes the claims of a file's chunks from c on, for the keys in c.
func (k *keyIndex) drop(l *layout, id uint64, c *chunk, crowded map[string]bool) {
	for row := range c.lines {
		key := k.keyOf(l, c.rows, row)
		if crowded[key] {
			continue
		}
		k.touch(key)
		if len(k.claims[key]) > 1 {
			crowded[key] = true
		}
		k.claims[key] = slices.DeleteFunc(k.claims[key], func(old claim) bool { return old.file == id && old.chunk >= c.number })
	}
}

func (s *source) loadKeys(files []*file) error {
	s.keys = &keyIndex{fold: foldOf(&s.layout), claims: map[string][]claim{}}
	for _, f := range files {
		err := s.eachChunk(f.id, 0, f.Chunks, func(c *chunk) error {
			s.keys.add(&s.layout, f.id, c)
			return s.ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	for _, claims := range s.keys.claims {
		slices.SortFunc(claims, compareClaims)
	}
	s.keys.touched = map[string]committedKey{}
	return nil
}

// resolveKeys turns the touched keys into retractions, then insertions, and
// lists their twins.
func (s *source) resolveKeys() error {
	if s.keys == nil {
		return nil
	}
	var retractions, insertions []committedKey
	for key, was := range s.keys.touched {
		claims := s.keys.claims[key]
		if slices.SortFunc(claims, compareClaims); len(claims) == 0 {
			delete(s.keys.claims, key)
		}
		now, v := s.keys.outcome(claims)
		if was.twins || now.twins {
			if err := s.listTwins(key, claims, v); err != nil {
				return err
			}
		}
		if was.copies = -was.copies; now.winner == was.winner {
			was.copies, now.copies = min(was.copies+now.copies, 0), max(was.copies+now.copies, 0)
		}
		retractions, insertions = append(retractions, was), append(insertions, now)
	}
	s.keys.touched = map[string]committedKey{}
	for _, change := range append(retractions, insertions...) {
		if change.copies == 0 {
			continue
		}
		s.keys.scratch = append(s.keys.scratch[:0], change.winner...)
		s.pending.rows.AppendPacked(s.keys.scratch, change.copies)
		if err := s.pending.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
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
