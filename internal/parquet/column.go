package parquet

import (
	"math/bits"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/types"
)

// columnReader reads one leaf of a row group. An entry is a value, a null, or
// an empty list or map.
type columnReader struct {
	leaf   *leaf
	pages  pageReader
	values valueReader
	// inPage and inChunk count the entries that are left: inChunk those of later pages.
	inPage                   int
	inChunk                  int64
	entriesPerRow            int
	repetitions, definitions runReader
	// peeked has repetition levels of the page that were read ahead of their entries.
	peeked, peekBuffer []int32
	levels             []int32
}

func (c *columnReader) start(group *rowGroup) error {
	chunk := &group.Columns[c.leaf.index]
	if err := c.pages.start(chunk); err != nil {
		return err
	}
	c.inPage, c.inChunk, c.peeked = 0, chunk.Layout.Entries, nil
	c.entriesPerRow = int(min(c.inChunk/group.Rows, maxChunkEntries))
	c.values.startChunk()
	if chunk.Layout.Type != c.leaf.physical || c.leaf.repeats == 0 && c.inChunk != group.Rows {
		return damaged("a row group does not fit the schema")
	}
	return nil
}

func (c *columnReader) exhausted() bool { return c.inPage == 0 && c.inChunk == 0 }

// rowBytes estimates the memory that a row takes.
func (c *columnReader) rowBytes() int { return c.entriesPerRow * (8 + c.values.valueBytes) }

// advance makes sure that the page has an entry left.
func (c *columnReader) advance() error {
	for c.inPage == 0 {
		if c.inChunk == 0 {
			return damaged("it has fewer values than its rows need")
		}
		body, err := c.pages.read()
		if err != nil {
			return err
		}
		switch h := &c.pages.header; {
		case h.Type == meta.DictionaryPage && h.DictionaryPageHeader.Valid:
			err = c.values.setDictionary(&h.DictionaryPageHeader.V, body)
		case h.Type == meta.DataPage && h.DataPageHeader.Valid:
			err = c.startPageV1(&h.DataPageHeader.V, body)
		case h.Type == meta.DataPageV2 && h.DataPageHeaderV2.Valid:
			err = c.startPageV2(&h.DataPageHeaderV2.V, body)
		case h.Type != meta.IndexPage:
			err = damaged("a page is of no known kind")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *columnReader) countPage(entries int32) error {
	if entries < 0 || int64(entries) > c.inChunk {
		return damaged("a page has more values than its row group")
	}
	c.inPage, c.inChunk = int(entries), c.inChunk-int64(entries)
	return nil
}

func (c *columnReader) startPageV1(h *meta.DataPageHeader, body []byte) (err error) {
	if err := c.countPage(h.NumValues); err != nil || c.inPage == 0 {
		return err
	}
	if body, err = c.startLevels(&c.repetitions, c.leaf.repeats, h.RepetitionLevelEncoding, body); err != nil {
		return err
	}
	if body, err = c.startLevels(&c.definitions, c.leaf.defined, h.DefinitionLevelEncoding, body); err != nil {
		return err
	}
	return c.values.startPage(h.Encoding, body, c.inPage)
}

func (c *columnReader) startLevels(levels *runReader, greatest uint8, encoding meta.Encoding, body []byte) (rest []byte, err error) {
	var runs []byte
	switch width := bits.Len8(greatest); {
	case width == 0:
		return body, nil
	case encoding == meta.RLE:
		runs, rest, err = cutCounted(body)
	case encoding == meta.BitPacked:
		runs, rest, err = cutLegacyLevels(body, c.inPage, width)
	default:
		err = damaged("the levels of a page have the encoding %s", encoding)
	}
	levels.start(runs, bits.Len8(greatest))
	return rest, err
}

func (c *columnReader) startPageV2(h *meta.DataPageHeaderV2, body []byte) error {
	if err := c.countPage(h.NumValues); err != nil {
		return err
	}
	split := h.RepetitionLevelsByteLength
	end := split + h.DefinitionLevelsByteLength
	c.repetitions.start(body[:split], bits.Len8(c.leaf.repeats))
	c.definitions.start(body[split:end], bits.Len8(c.leaf.defined))
	return c.values.startPage(h.Encoding, body[end:], c.inPage)
}

// readDefinitions fills levels from the page, and counts the values among them.
func (c *columnReader) readDefinitions(levels []int32) (values int, err error) {
	if c.leaf.defined == 0 {
		clear(levels)
		return len(levels), nil
	}
	if err := c.definitions.read(levels); err != nil {
		return 0, err
	}
	defined, greatest := int32(c.leaf.defined), int32(0)
	for _, level := range levels {
		if greatest = max(greatest, level); level == defined {
			values++
		}
	}
	if greatest > defined {
		return 0, damaged("a level is too high for the schema")
	}
	return values, nil
}

// readFlat makes out the next n rows of a top-level leaf.
func (c *columnReader) readFlat(n int, out *types.Vector, failed *faults) error {
	for out.Reset(); out.Len() < n; {
		if err := c.advance(); err != nil {
			return err
		}
		entries := min(n-out.Len(), c.inPage)
		values, firstRow, firstFault := entries, out.Len(), len(*failed)
		if c.leaf.defined > 0 && !c.definitions.skipRepeats(1, entries) {
			var err error
			c.levels, _ = grow(c.levels[:0], entries)
			if values, err = c.readDefinitions(c.levels); err != nil {
				return err
			}
		}
		if err := c.values.read(values, out, failed); err != nil {
			return err
		}
		if c.inPage -= entries; values < entries {
			spread(out, firstRow, c.levels, (*failed)[firstFault:])
		}
	}
	return nil
}

// spread moves the values from firstRow on to the rows whose level is 1, along
// with their faults, and makes the others NULL.
func spread(v *types.Vector, firstRow int, levels []int32, failed faults) {
	from := v.Len() - 1
	v.Words, _ = grow(v.Words[:firstRow], len(levels))
	for len(v.Nulls)<<6 < v.Len() {
		v.Nulls = append(v.Nulls, 0)
	}
	for i := len(levels) - 1; i >= 0; i-- {
		row, word, null := firstRow+i, int64(0), uint64(1)
		if levels[i] != 0 {
			word, null = v.Words[from], v.Nulls[from>>6]>>(from&63)&1
			if last := len(failed) - 1; last >= 0 && failed[last].Row == from {
				failed[last].Row, failed = row, failed[:last]
			}
			from--
		}
		v.Words[row], v.Nulls[row>>6] = word, v.Nulls[row>>6]&^(1<<(row&63))|null<<(row&63)
	}
}

// entries are those of a nested leaf in some whole rows.
type entries struct {
	repetitions, definitions []int32
	values                   types.Vector
	failed                   faults
}

// readNested makes out the entries of the next n rows, which may span pages.
func (c *columnReader) readNested(n int, out *entries) error {
	out.repetitions, out.definitions, out.failed = out.repetitions[:0], out.definitions[:0], out.failed[:0]
	out.values.Reset()
	for !c.exhausted() {
		if err := c.peek(); err != nil {
			return err
		}
		taken := 0
		for ; taken < len(c.peeked) && (n > 0 || c.peeked[taken] != 0); taken++ {
			if c.peeked[taken] == 0 {
				n--
			}
		}
		if len(out.repetitions)+taken > maxChunkEntries {
			return refuse("a few of its rows have over %d values, which is the limit", maxChunkEntries)
		}
		var levels []int32
		out.repetitions, c.peeked = append(out.repetitions, c.peeked[:taken]...), c.peeked[taken:]
		out.definitions, levels = grow(out.definitions, taken)
		values, err := c.readDefinitions(levels)
		if err != nil {
			return err
		}
		c.inPage -= taken
		if err := c.values.read(values, &out.values, &out.failed); err != nil || len(c.peeked) > 0 {
			return err
		}
	}
	return nil
}

func (c *columnReader) peek() error {
	const most = 4096
	if err := c.advance(); err != nil || len(c.peeked) > 0 {
		return err
	}
	c.peekBuffer, c.peeked = grow(c.peekBuffer[:0], min(c.inPage, most))
	if c.leaf.repeats == 0 {
		clear(c.peeked)
		return nil
	}
	return c.repetitions.read(c.peeked)
}
