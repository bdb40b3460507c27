package storage

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
)

func (s *Store) pebbleOptions(options Options, disk FS) *pebble.Options {
	memTable := s.room.memTableLimit()
	if options.Memory > 0 {
		// Two are in use, a third is kept for reuse, and the cache is as large.
		memTable = min(memTable, max(options.Memory/4, 256<<10))
	}
	reports := pebbleReports{options.Logger, &s.failure}
	config := &pebble.Options{
		FS:            disk,
		Logger:        reports,
		EventListener: &pebble.EventListener{BackgroundError: reports.backgroundError, DataCorruption: reports.corruption},
		// Named, so that a newer Pebble does not move the directory on by itself.
		// With this one, logs say how far they were synced, and tables have a checksum in their footer.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		Merger:             tallyMerger,
		MemTableSize:       uint64(memTable),
		CacheSize:          4 * memTable,
		DisableWAL:         s.temporary,
		// A commit must not wait for compactions, which may be waiting for room.
		L0StopWritesThreshold: 1 << 20,
	}
	// Records are large and already packed, and a load should not wait on a compressor.
	config.Levels[0].BlockSize = 32 << 10
	config.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	config.Levels[1].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	return config
}

// pebbleReports hears what Pebble has to say.
type pebbleReports struct {
	logger  *slog.Logger
	failure *failure
}

func (r pebbleReports) Infof(format string, args ...any) {
	r.logger.Debug("storage: " + fmt.Sprintf(format, args...))
}

func (r pebbleReports) Errorf(format string, args ...any) {
	if r.failure.cause() == nil {
		r.logger.Error("storage: " + fmt.Sprintf(format, args...))
	}
}

// Fatalf returns. Behind the shield Pebble calls it for a file that has gone or
// has another size, and goes on to fail the read. Nothing is written or served afterwards.
func (r pebbleReports) Fatalf(format string, args ...any) {
	_ = r.failure.set(damage("the data directory is damaged: %s", strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")))
}

func (r pebbleReports) corruption(info pebble.DataCorruptionInfo) {
	_ = r.failure.set(damage("%s is damaged or missing: %v", info.Path, info.Details))
}

// backgroundError is about reading, since the shield hides the rest. Pebble would try again for ever.
func (r pebbleReports) backgroundError(err error) {
	if !errors.Is(err, errCompactionWaits) && !errors.Is(err, pebble.ErrCancelledCompaction) {
		_ = r.failure.set(diskError("read the data directory", err))
	}
}
