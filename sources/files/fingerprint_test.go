package files

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sources"
)

func versionOf(contents []byte) *version {
	return &version{stamp: stamp{Size: int64(len(contents))}, input: bytes.NewReader(contents)}
}

func TestAContinuedFingerprintEqualsAFreshOne(t *testing.T) {
	contents := make([]byte, sampledBytes+5*blockBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(contents)
	of := func(v *version) fingerprint {
		must(t, v.hashUpTo(v.stamp.Size))
		f, err := v.fingerprint()
		must(t, err)
		return f
	}
	for _, length := range []int{sampledBytes + 1, sampledBytes + blockBytes, sampledBytes + 2*blockBytes - 1} {
		grown := versionOf(contents)
		if intact, err := grown.seemsToBeginWith(of(versionOf(contents[:length]))); !intact || err != nil {
			t.Fatalf("from %d bytes: %v, %v", length, intact, err)
		}
		if got, want := of(grown), of(versionOf(contents)); got != want {
			t.Errorf("from %d bytes: %v, want %v", length, got, want)
		}
	}
}

// countingOrigin counts the bytes that are read of its files.
type countingOrigin struct {
	origin
	bytes *atomic.Int64
}

type countingReader struct {
	io.ReaderAt
	bytes *atomic.Int64
}

func (c countingOrigin) open(ctx context.Context, path string, listed stamp) (*version, error) {
	v, err := c.origin.open(ctx, path, listed)
	if err == nil {
		v.input = countingReader{v.input, c.bytes}
	}
	return v, err
}

func (c countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, offset)
}

func TestAnAppendToALargeFileReadsLittleAndAHiddenEditIsFoundLater(t *testing.T) {
	t.Parallel()
	line := strings.Repeat("k", 4000) + ",1\n"
	contents := "k,v\n" + strings.Repeat(line, 2000) + "e,1\n" + strings.Repeat(line, 2000)
	var read atomic.Int64
	var running *source
	var overdue time.Duration
	run := func(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) (err error) {
		if running, err = newSource(ctx, def, settings, host); err != nil {
			return err
		}
		for _, f := range running.files {
			f.sampledAt = f.sampledAt.Add(-overdue)
		}
		running.origin = countingOrigin{running.origin, &read}
		return running.run(true)
	}
	f := newFixture(t, "").write("a.csv", contents)
	time.Sleep(50 * time.Millisecond) // Its stamp must be old enough to trust.
	f.startWith(run)
	read.Store(0)
	f.append("a.csv", "b,2\n")
	if f.wantChanges("[[+b|2]]"); read.Load() > int64(len(contents)/16) {
		t.Errorf("an append read %d bytes of %d", read.Load(), len(contents))
	}

	must(t, f.Stop())
	f.write("a.csv", strings.Replace(contents, "e,1", "e,9", 1)+"b,2\nc,3\n")
	f.Start(run)
	f.wantChanges("[[+c|3 +e|9 -e|1]]")

	write, done := f.open("a.csv", 0)
	write(strings.Replace(contents, "e,1", "e,8", 1) + "b,2\nc,3\nd,4\n")
	done()
	f.sync()
	must(t, f.Stop())
	overdue = time.Hour
	f.Start(run)
	f.sync()
	f.want("rows", f.Rows()[:4], "[b|2 c|3 d|4 e|8]")
}
