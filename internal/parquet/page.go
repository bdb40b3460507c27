package parquet

import (
	"hash/crc32"

	"github.com/parquet-go/bitpack"
	meta "github.com/parquet-go/parquet-go/format"
)

// sized returns a buffer of n bytes, with the spare room that unpacking bits
// reads into. It reuses buffer if it can, and keeps none of its contents.
func sized(buffer []byte, n int) []byte {
	if cap(buffer) < n+bitpack.PaddingInt64 {
		return make([]byte, n, n+n/8+bitpack.PaddingInt64)
	}
	return buffer[:n]
}

// pageReader reads the pages of one column chunk.
type pageReader struct {
	file  *File
	codec meta.CompressionCodec
	// ahead is what has been read and not used, and the file has the rest from next to end.
	ahead     []byte
	next, end int64
	readBytes int

	header       meta.PageHeader
	stored, body []byte
}

func (r *pageReader) start(chunk *columnChunk) error {
	layout := &chunk.Layout
	r.codec, r.ahead, r.next = layout.Codec, nil, layout.DataOffset
	if at := layout.DictionaryOffset; at > 0 && (at < r.next || r.next == 0) {
		r.next = at
	}
	r.end = r.next + layout.StoredBytes
	switch {
	case chunk.Crypto.Valid:
		return refuse("it is encrypted, which is not supported")
	case chunk.FilePath != "":
		return refuse("its values are in another file, %q", chunk.FilePath)
	case r.next < 0 || r.end < r.next || r.end > r.file.size:
		return damaged("its pages lie outside the file")
	case r.codec != meta.Uncompressed && decompressors[r.codec] == nil:
		return refuse("its compression, %s, is not supported", r.codec)
	}
	return nil
}

func (r *pageReader) remaining() int64 { return int64(len(r.ahead)) + r.end - r.next }

// fill reads until n bytes are ahead, or all that remain.
func (r *pageReader) fill(n int) error {
	kept := len(r.ahead)
	if kept >= n || r.next == r.end {
		return nil
	}
	r.stored = sized(r.stored, int(min(int64(max(n, r.readBytes)), r.remaining())))
	copy(r.stored, r.ahead)
	r.ahead = r.stored
	err := r.file.readAt(r.ahead[kept:], r.next)
	r.next += int64(len(r.ahead) - kept)
	return err
}

func (r *pageReader) readHeader() error {
	if r.remaining() == 0 {
		return damaged("its pages have fewer values than its rows need")
	}
	for n := 1 << 10; ; n *= 4 {
		if err := r.fill(n); err != nil {
			return err
		}
		r.header = meta.PageHeader{}
		length, err := decodeThrift(r.ahead[:min(n, len(r.ahead))], &r.header)
		if err == nil {
			r.ahead = r.ahead[length:]
			return nil
		}
		if int64(n) >= r.remaining() || n >= maxPageHeaderBytes {
			return damaged("the header of a page cannot be decoded: %v", err)
		}
	}
}

// read sets the header and returns the body, decompressed, until the next call.
func (r *pageReader) read() ([]byte, error) {
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	h := &r.header
	storedBytes, wholeBytes := int(h.CompressedPageSize), int(h.UncompressedPageSize)
	switch {
	case storedBytes < 0 || wholeBytes < 0 || int64(storedBytes) > r.remaining():
		return nil, damaged("a page has an impossible length")
	case max(storedBytes, wholeBytes) > maxPageBytes:
		return nil, tooLarge("a page", maxPageBytes)
	}
	if err := r.fill(storedBytes); err != nil {
		return nil, err
	}
	stored := r.ahead[:storedBytes]
	if r.ahead = r.ahead[storedBytes:]; h.CRC != 0 && crc32.ChecksumIEEE(stored) != uint32(h.CRC) {
		return nil, damaged("a page does not match its checksum")
	}
	// The levels of the second version are never compressed.
	levels, compressed := 0, r.codec != meta.Uncompressed
	if v2 := &h.DataPageHeaderV2.V; h.Type == meta.DataPageV2 {
		levels = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		compressed = compressed && (!v2.IsCompressed.Valid || v2.IsCompressed.V)
		if min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0 || levels > min(storedBytes, wholeBytes) {
			return nil, damaged("the levels of a page have an impossible length")
		}
	}
	if !compressed {
		return stored, nil
	}
	r.body = sized(r.body, wholeBytes)
	if copy(r.body, stored[:levels]); levels < wholeBytes {
		if err := decompressors[r.codec](r.body[levels:], stored[levels:]); err != nil {
			return nil, damaged("a page cannot be decompressed: %v", err)
		}
	}
	return r.body, nil
}
