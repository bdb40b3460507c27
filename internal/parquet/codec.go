package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// decompressors fill dst exactly, and never produce more.
var decompressors = map[meta.CompressionCodec]func(dst, src []byte) error{
	meta.Snappy: decompressSnappy,
	meta.Gzip:   decompressGzip,
	meta.Brotli: func(dst, src []byte) error { return readExactly(dst, brotli.NewReader(bytes.NewReader(src))) },
	meta.Zstd:   decompressZstd,
	meta.Lz4Raw: decompressLZ4,
	meta.Lz4:    decompressHadoopLZ4,
}

var errWrongLength = errors.New("its length is not the one stated")

func expectLength(dst []byte, n int, err error) error {
	if err == nil && n != len(dst) {
		return errWrongLength
	}
	return err
}

func decompressSnappy(dst, src []byte) error {
	n, err := s2.DecodedLen(src)
	if err = expectLength(dst, n, err); err == nil {
		_, err = s2.Decode(dst, src)
	}
	return err
}

func decompressGzip(dst, src []byte) error {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return err
	}
	return readExactly(dst, r)
}

// readExactly reads on to the end, where a checksum is.
func readExactly(dst []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	extra, err := io.CopyN(io.Discard, r, 1)
	switch {
	case extra > 0:
		return errWrongLength
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func decompressZstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	result, err := decoder.DecodeAll(src, dst[:0])
	return expectLength(dst, len(result), err)
}

func decompressLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return expectLength(dst, n, err)
}

// decompressHadoopLZ4 reads the codec LZ4, by which Hadoop means blocks that
// each follow their two lengths, and early Arrow one bare block.
func decompressHadoopLZ4(dst, src []byte) error {
	out, in := dst, src
	for len(in) >= 8 {
		whole, stored := int(binary.BigEndian.Uint32(in)), int(binary.BigEndian.Uint32(in[4:]))
		if whole > len(out) || stored > len(in)-8 || decompressLZ4(out[:whole], in[8:8+stored]) != nil {
			break
		}
		out, in = out[whole:], in[8+stored:]
	}
	if len(out) == 0 && len(in) == 0 {
		return nil
	}
	return decompressLZ4(dst, src)
}
