package delta

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Protocol is what a table asks of its readers and writers.
type Protocol struct {
	Reader         int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	Writer         int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures,omitzero" parquet:"readerFeatures,optional,list"`
	WriterFeatures []string `json:"writerFeatures,omitzero" parquet:"writerFeatures,optional,list"`
}

// From these versions on, a protocol lists its features.
const (
	listingReader = 3
	listingWriter = 7
)

const timestampFeature = "timestampNtz"

// readerFeatures are those that are understood. Writers turn variantType on for
// tables that have no such column, so only a variant column is refused.
var readerFeatures = []string{
	"columnMapping", "deletionVectors", timestampFeature, "typeWidening", "typeWidening-preview",
	"v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview",
}

// writerFeatures ask nothing of a writer unless the metadata turns them on.
var writerFeatures = []string{
	"appendOnly", "changeDataFeed", "checkConstraints", "columnMapping", "deletionVectors", "generatedColumns",
	"identityColumns", "invariants", timestampFeature, "vacuumProtocolCheck", "variantType",
}

// checkReadable refuses a table that asks for more than this reader does.
func (p Protocol) checkReadable() error {
	if p.Reader > listingReader {
		return sqlerr.Unsupported("Delta reader version %d", p.Reader)
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readerFeatures, feature) {
			return sqlerr.Unsupported("the Delta reader feature %q", feature).
				WithHint("The reader features that are supported are: %s.", strings.Join(readerFeatures, ", "))
		}
	}
	return nil
}

func (p Protocol) mapsColumns() bool {
	return p.Reader == 2 || slices.Contains(p.ReaderFeatures, "columnMapping")
}

// CheckWritable refuses a table that has rules which this writer cannot keep.
// Removes says whether rows may be taken out of it.
func (s *Snapshot) CheckWritable(removes bool) error {
	refuse := func(format string, args ...any) error {
		return sqlerr.Unsupported("writing to a Delta table with "+format, args...).WithHint("Write to a new location.")
	}
	if s.Protocol.Writer > listingWriter {
		return refuse("writer version %d", s.Protocol.Writer)
	}
	for _, feature := range s.Protocol.WriterFeatures {
		if !slices.Contains(writerFeatures, feature) {
			return refuse("the feature %q", feature)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Metadata.Configuration)) {
		value := s.Metadata.Configuration[name]
		on := strings.EqualFold(value, "true")
		if strings.HasPrefix(name, "delta.constraints.") || name == mappingProperty && !strings.EqualFold(value, "none") ||
			on && removes && (name == "delta.appendOnly" || name == "delta.enableChangeDataFeed") {
			return refuse("the property %s = %s", name, value)
		}
	}
	schema, err := NewSchema(s.Protocol, s.Metadata)
	if err != nil {
		return err
	}
	for _, field := range schema.Fields {
		if field.Rule != "" {
			return refuse("%s on the column %q", field.Rule, field.Name)
		}
	}
	return nil
}

// LowestProtocol is enough for most tables, and every client reads it.
var LowestProtocol = Protocol{Reader: 1, Writer: 2}

// legacyFeatures has what each writer version added, before features were listed.
var legacyFeatures = [listingWriter][]string{
	2: {"appendOnly", "invariants"}, 3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"},
	5: {"columnMapping"}, 6: {"identityColumns"},
}

// Allowing returns p, raised if the fields' types need that, and whether it was raised.
func (p Protocol) Allowing(fields []Field) (Protocol, bool) {
	needed := slices.ContainsFunc(fields, func(f Field) bool { return f.Type.contains("timestamp_ntz") })
	if !needed || slices.Contains(p.ReaderFeatures, timestampFeature) {
		return p, false
	}
	readers, writers := p.ReaderFeatures, p.WriterFeatures
	if p.Reader == 2 {
		readers = []string{"columnMapping"}
	}
	if p.Writer < listingWriter {
		writers = slices.Concat(legacyFeatures[:max(p.Writer, 0)+1]...)
	}
	both := append(slices.Clone(readers), timestampFeature)
	writers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(writers, both))))
	return Protocol{listingReader, listingWriter, both, writers}, true
}
