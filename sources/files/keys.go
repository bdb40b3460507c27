package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/types"
)

// claim is a row that wants a primary key.
type claim struct {
	path        string
	file, chunk uint64
	index       int32
	line        int64
	packed      string
}

func compareClaims(a, b claim) int {
	return cmp.Or(strings.Compare(a.path, b.path), cmp.Compare(a.file, b.file),
		cmp.Compare(a.chunk, b.chunk), cmp.Compare(a.index, b.index))
}

// keyIndex decides which row has each primary key. It lives in memory, and is
// rebuilt from the chunks at each start.
type keyIndex struct {
	// claims has the rows of each key. Unless the key is touched, they are in
	// order, and the first is in the source.
	claims  map[string][]claim
	touched map[string]committedKey
	scratch []byte
}

// committedKey is a key as the last commit left it.
type committedKey struct {
	winner string // packed, or empty
	twins  bool
}

func (k *keyIndex) touch(key string) {
	if _, done := k.touched[key]; done || k.touched == nil {
		return
	}
	var was committedKey
	if claims := k.claims[key]; len(claims) > 0 {
		was = committedKey{claims[0].packed, len(claims) > 1}
	}
	k.touched[key] = was
}

func (k *keyIndex) keyOf(l *layout, rows *batch.Batch, row int) string {
	k.scratch = rows.AppendKey(k.scratch[:0], l.key, row)
	return string(k.scratch)
}

func (k *keyIndex) add(l *layout, id uint64, c *chunk) {
	for row, line := range c.lines {
		key := k.keyOf(l, c.rows, row)
		k.touch(key)
		k.scratch = batch.PackRow(k.scratch[:0], c.rows.Columns, row)
		k.claims[key] = append(k.claims[key], claim{c.path, id, c.number, int32(row), line, string(k.scratch)})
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
	s.keys = &keyIndex{claims: map[string][]claim{}}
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
	var retractions, insertions []string
	for key, was := range s.keys.touched {
		claims, winner := s.keys.claims[key], ""
		if slices.SortFunc(claims, compareClaims); len(claims) > 0 {
			winner = claims[0].packed
		} else {
			delete(s.keys.claims, key)
		}
		if winner != was.winner {
			retractions, insertions = append(retractions, was.winner), append(insertions, winner)
		}
		if was.twins || len(claims) > 1 {
			if err := s.listTwins(key, claims); err != nil {
				return err
			}
		}
	}
	s.keys.touched = map[string]committedKey{}
	for i, packed := range append(retractions, insertions...) {
		if packed == "" {
			continue
		}
		diff := int64(1)
		if i < len(retractions) {
			diff = -1
		}
		s.keys.scratch = append(s.keys.scratch[:0], packed...)
		s.pending.rows.AppendPacked(s.keys.scratch, diff)
		if err := s.pending.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) listTwins(key string, claims []claim) error {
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
	for i := 1; i < len(claims); i++ {
		row.Reset()
		row.AppendPacked([]byte(claims[i].packed), 1)
		twins = append(twins, s.twin(row, 0, location(claims[i].path, claims[i].line), location(claims[0].path, claims[0].line)))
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
