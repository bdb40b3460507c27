package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/avro"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// received is a message with its partition.
type received struct {
	*kafka.Message
	partition int32
	// key is as keyReader.text gives it, once something has needed it.
	key []byte
}

// metadata is something that INCLUDE can name. add appends a value even if it reports a problem.
type metadata struct {
	kind    types.Kind
	notNull bool
	add     func(v *types.Vector, m *received) (problem string)
}

var metadataByName = map[string]metadata{
	"key":       {types.Text, false, addKey},
	"partition": {types.Int4, true, func(v *types.Vector, m *received) string { v.AppendWord(int64(m.partition)); return "" }},
	"offset":    {types.Int8, true, func(v *types.Vector, m *received) string { v.AppendWord(m.Offset); return "" }},
	"timestamp": {types.TimestampTZ, false, addTimestamp},
	"headers":   {types.JSONB, true, addHeaders},
}

func addKey(v *types.Vector, m *received) (problem string) {
	switch {
	case m.Key == nil:
		v.AppendNull()
	case v.Type.Kind == types.Bytea:
		v.AppendBytes(m.Key)
	case format.IsText(m.key):
		v.AppendBytes(m.key)
	default:
		v.AppendNull()
		return "the key is not text: create the source with key_format = 'bytes'"
	}
	return ""
}

func addTimestamp(v *types.Vector, m *received) (problem string) {
	micros, fits := types.MulInt64(m.Time, 1000)
	if word := micros + types.UnixEpochMicros; m.Time >= 0 && fits && types.ValidTimestamp(word) {
		v.AppendWord(word)
	} else {
		v.AppendNull()
	}
	return ""
}

// addHeaders makes an object, in which the last of a name wins.
func addHeaders(v *types.Vector, m *received) (problem string) {
	object := []byte{'{'}
	m.EachHeader(func(name, value []byte) {
		if len(object) > 1 {
			object = append(object, ',')
		}
		if object = append(types.AppendJSONString(object, printable(name)), ':'); value == nil {
			object = append(object, "null"...)
		} else {
			object = types.AppendJSONString(object, printable(value))
		}
	})
	if err := v.AppendText(append(object, '}'), nil); err != nil {
		v.AppendNull()
		return "the headers cannot be read: " + err.Error()
	}
	return ""
}

// printable returns text as it is, and other bytes as a bytea is written.
func printable(data []byte) []byte {
	if format.IsText(data) {
		return data
	}
	return hex.AppendEncode([]byte(`\x`), data)
}

func (c *config) resolveIncludes() error {
	def := &c.def
	taken := slices.Clone(def.Columns)
	def.Include = slices.Clone(def.Include)
	for i, include := range def.Include {
		m, known := metadataByName[include.Metadata]
		column := types.Column{Name: cmp.Or(include.Column.Name, include.Metadata), Type: types.Of(m.kind), NotNull: m.notNull || slices.Contains(def.Key, len(taken))}
		switch {
		case !known:
			return sqlerr.New(sqlerr.UndefinedColumn, "a KAFKA source has no metadata %q", include.Metadata).
				WithHint("It can include: %s.", strings.Join(slices.Sorted(maps.Keys(metadataByName)), ", "))
		case slices.ContainsFunc(taken, func(other types.Column) bool { return other.Name == column.Name }):
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", column.Name).
				WithHint("Write INCLUDE %s AS another_name.", include.Metadata)
		case include.Metadata == "key" && c.binaryKeys:
			column.Type = types.Of(types.Bytea)
		}
		taken, def.Include[i].Column = append(taken, column), column
	}
	return nil
}

// keyReader has no transcoder unless keys may be Avro.
type keyReader struct{ transcoder *avro.Transcoder }

func (c *config) newKeyReader() keyReader {
	if c.registry == nil || c.binaryKeys {
		return keyReader{}
	}
	return keyReader{&avro.Transcoder{Registry: c.registry, Columns: c.def.Columns}}
}

// text returns a key that is Avro as JSON, and any other as it is. No text begins with the zero that Avro does.
func (k keyReader) text(ctx context.Context, key []byte) ([]byte, error) {
	if _, framed := avro.SchemaID(key); !framed || k.transcoder == nil {
		return key, nil
	}
	text, err := k.transcoder.JSON(ctx, key)
	if avro.IsUnreadable(err) {
		return key, nil
	}
	return text, err
}
