package files

import (
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/objects"
)

// Without the option decompressed_limit, a file may grow to mostExpansion times
// its size, or to leastLimit if that is more.
const (
	mostExpansion = 200
	leastLimit    = 512 << 20
)

type compression struct {
	name  string
	magic *regexp.Regexp
	// open is nil for one that is refused.
	open func(io.Reader) (io.ReadCloser, error)
}

// The magic numbers are in hexadecimal. Some zstd files begin with a skippable frame.
var compressions = []compression{
	{"gzip", regexp.MustCompile(`^1f8b08`), func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	{"zstd", regexp.MustCompile(`^(28b52ffd|5.2a4d18)`), func(r io.Reader) (io.ReadCloser, error) {
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}},
	{"bzip2", regexp.MustCompile(`^425a683.(314159265359|177245385090)`), func(r io.Reader) (io.ReadCloser, error) {
		return io.NopCloser(bzip2.NewReader(r)), nil
	}},
	{"xz", regexp.MustCompile(`^fd377a585a00`), nil},
	{"LZ4", regexp.MustCompile(`^04224d18`), nil},
}

// compressionOf goes by the first bytes, and returns nil for a plain file.
func (c *config) compressionOf(v *version) (*compression, error) {
	if c.spec.Format == format.Bytes {
		return nil, nil
	}
	head := make([]byte, min(v.stamp.Size, 10))
	if err := v.readFull(head, 0); err != nil {
		return nil, err
	}
	spelled := fmt.Appendf(nil, "%x", head)
	for i := range compressions {
		if compressions[i].magic.Match(spelled) {
			return &compressions[i], nil
		}
	}
	return nil, nil
}

// contents is what a decoder reads: a file, or a spool that it was unpacked into.
type contents struct {
	io.ReaderAt
	size  int64
	spool *objects.Spool
}

func (c contents) close() {
	if c.spool != nil {
		c.spool.Close()
	}
}

// endsLine goes around a version, which would read all the bytes before the last to hash them.
func (c contents) endsLine() bool {
	last, input := make([]byte, 1), c.ReaderAt
	if v, ok := input.(*version); ok {
		input = v.input
	}
	_, _ = input.ReadAt(last, c.size-1) // After a failure it is no line end.
	return bytes.Equal(last, []byte{'\n'})
}

// damage is why a whole file cannot be read.
type damage struct{ error }

// unpack undoes a file's compression, and then converts it if its format asks for that.
func (c *config) unpack(ctx context.Context, v *version) (contents, error) {
	plain := contents{ReaderAt: v, size: v.stamp.Size}
	packing, err := c.compressionOf(v)
	if packing != nil && packing.open == nil {
		return plain, damage{fmt.Errorf("the file is compressed with %s, which is not supported: use gzip, zstd or bzip2", packing.name)}
	}
	if packing != nil {
		plain, err = c.spool(ctx, v, func(dst io.Writer) error {
			r, err := packing.open(io.NewSectionReader(v, 0, v.stamp.Size))
			if err == nil {
				defer r.Close()
				_, err = io.Copy(dst, r)
			}
			if err != nil {
				return fmt.Errorf("the %s data is damaged or cut short: %w", packing.name, err)
			}
			return nil
		})
	}
	if err != nil || c.format.convert == nil {
		return plain, err
	}
	defer plain.close()
	return c.spool(ctx, v, func(dst io.Writer) error { return c.format.convert(dst, plain, plain.size, c.workbook) })
}

func (c *config) spool(ctx context.Context, v *version, write func(io.Writer) error) (contents, error) {
	w := &boundedSpool{ctx: ctx, limit: c.decompressedLimit}
	if w.limit == 0 {
		w.limit = max(leastLimit, mostExpansion*v.stamp.Size)
	}
	err := write(w)
	if err == nil {
		return contents{&w.Spool, w.Size(), &w.Spool}, nil
	}
	w.Close()
	if cause := errors.Join(v.readFailure(), w.failure); cause != nil {
		return contents{}, cause
	}
	return contents{}, damage{err}
}

type boundedSpool struct {
	objects.Spool
	ctx     context.Context
	limit   int64
	failure error
}

func (w *boundedSpool) Write(p []byte) (int, error) {
	if w.failure = w.ctx.Err(); w.failure != nil {
		return 0, w.failure
	}
	if w.Size()+int64(len(p)) > w.limit {
		w.failure = damage{fmt.Errorf("the file decompresses to more than the limit of %s: raise it with the option decompressed_limit",
			humanize.IBytes(uint64(w.limit)))}
		return 0, w.failure
	}
	n, err := w.Spool.Write(p)
	if err != nil {
		w.failure = stall{ioError(err)}
	}
	return n, err
}
