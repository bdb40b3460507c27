package parquet

import (
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/types"
)

// valueReader decodes and converts the values of a column chunk that are not null.
type valueReader struct {
	leaf       *leaf
	conversion *conversion

	encoding   meta.Encoding
	plain      plainReader
	runs       runReader
	transcoder transcoder
	// valueBytes estimates the size of the page's values.
	valueBytes int

	// dictionary is converted already, so a repeated value is converted once.
	dictionary       types.Vector
	dictionaryFaults faults
	longestEntry     int

	stored, spare types.Vector
	indexes       []int32
}

func (r *valueReader) startChunk() {
	r.dictionary.Reset()
	r.dictionaryFaults, r.longestEntry = nil, 0
}

func (r *valueReader) setDictionary(h *meta.DictionaryPageHeader, body []byte) error {
	switch {
	case h.NumValues < 0 || h.Encoding != meta.Plain && h.Encoding != olderDictionary:
		return damaged("its dictionary has an invalid header")
	case h.NumValues > maxPageBytes/8:
		return errDecodedPage
	}
	r.startChunk()
	plain := plainReader{rest: body}
	if err := plain.read(r.leaf, int(h.NumValues), &r.stored); err != nil {
		return err
	}
	converted := r.conversion.apply(&r.stored, &r.spare, &r.dictionaryFaults)
	r.dictionary, *converted = *converted, r.dictionary
	if r.conversion.to.Kind.IsBytes() {
		for _, word := range r.dictionary.Words {
			r.longestEntry = max(r.longestEntry, int(uint32(word)))
		}
	}
	return nil
}

// startPage takes the values of a page with so many entries, nulls included.
func (r *valueReader) startPage(encoding meta.Encoding, data []byte, entries int) (err error) {
	switch r.encoding = encoding; {
	case encoding == meta.RLEDictionary || encoding == olderDictionary:
		r.encoding, r.valueBytes = meta.RLEDictionary, r.longestEntry
		if r.runs.start(nil, 0); len(data) > 0 {
			r.runs.start(data[1:], int(data[0]))
		}
		if r.runs.width > 32 {
			return damaged("a page's indexes are %d bits wide", r.runs.width)
		}
		return nil
	case encoding == meta.RLE && r.leaf.physical == meta.Boolean:
		if len(data) > 0 {
			data, _, err = cutCounted(data)
		}
		r.runs.start(data, 1)
		return err
	case encoding != meta.Plain:
		data, err = r.transcoder.toPlain(r.leaf, encoding, data, entries)
	}
	r.plain, r.valueBytes = plainReader{rest: data}, len(data)/max(entries, 1)
	return err
}

// read appends the page's next n values to out. The faults name rows of out.
func (r *valueReader) read(n int, out *types.Vector, failed *faults) error {
	if n == 0 {
		return nil
	}
	switch r.encoding {
	case meta.RLEDictionary:
		return r.lookUp(n, out, failed)
	case meta.RLE:
		r.indexes, _ = grow(r.indexes[:0], n)
		if err := r.runs.read(r.indexes); err != nil {
			return err
		}
		r.stored.Resize(n)
		for i, bit := range r.indexes {
			r.stored.Words[i] = int64(bit & 1)
		}
	default:
		if err := r.plain.read(r.leaf, n, &r.stored); err != nil {
			return err
		}
	}
	firstFault, firstRow := len(*failed), out.Len()
	values := r.conversion.apply(&r.stored, &r.spare, failed)
	for i := firstFault; i < len(*failed); i++ {
		(*failed)[i].Row += firstRow
	}
	if firstRow == 0 {
		out.Words, values.Words = values.Words, out.Words
		out.Data, values.Data = values.Data, out.Data
		out.Nulls, values.Nulls = values.Nulls, out.Nulls
		return nil
	}
	for row := 0; values.MayHaveNulls() && row < n; row++ {
		if values.IsNull(row) {
			out.SetNull(firstRow + row)
		}
	}
	out.Words = append(out.Words, values.Words...)
	return adoptData(out, out.Words[firstRow:], values.Data)
}

var errChunkBytes = tooLarge("the data of a few rows", maxChunkBytes)

// adoptData appends to out the data that some of its words refer to.
func adoptData(out *types.Vector, words []int64, data []byte) error {
	if !out.Type.Kind.IsBytes() {
		return nil
	}
	if len(out.Data)+len(data) > maxChunkBytes {
		return errChunkBytes
	}
	if shift := int64(len(out.Data)) << 32; shift > 0 {
		for i := range words {
			words[i] += shift
		}
	}
	out.Data = append(out.Data, data...)
	return nil
}

func (r *valueReader) lookUp(n int, out *types.Vector, failed *faults) error {
	r.indexes, _ = grow(r.indexes[:0], n)
	if err := r.runs.read(r.indexes); err != nil {
		return err
	}
	firstRow, entries := out.Len(), r.dictionary.Words
	var words []int64
	out.Words, words = grow(out.Words, n)
	for i, index := range r.indexes {
		if uint(uint32(index)) >= uint(len(entries)) {
			return damaged("a value is not in its dictionary")
		}
		words[i] = entries[uint32(index)]
	}
	for i := 0; r.dictionary.MayHaveNulls() && i < n; i++ {
		index := int(r.indexes[i])
		if r.dictionary.IsNull(index) {
			out.SetNull(firstRow + i)
		}
		if at, found := slices.BinarySearchFunc(r.dictionaryFaults, index, compareRow); found {
			*failed = append(*failed, r.dictionaryFaults[at])
			(*failed)[len(*failed)-1].Row = firstRow + i
		}
	}
	// One copy of a small dictionary is cheaper than one of each value.
	const bytesForEachValue = 32
	data := r.dictionary.Data
	if !out.Type.Kind.IsBytes() || len(data) <= n*bytesForEachValue {
		return adoptData(out, words, data)
	}
	for i, word := range words {
		start, length := int(word>>32), int(uint32(word))
		if len(out.Data)+length > maxChunkBytes {
			return errChunkBytes
		}
		words[i] = int64(len(out.Data))<<32 | int64(length)
		out.Data = append(out.Data, data[start:start+length]...)
	}
	return nil
}

func compareRow(f Fault, row int) int { return f.Row - row }

// olderDictionary is PLAIN_DICTIONARY, which the format has deprecated and many files have.
const olderDictionary meta.Encoding = 2
