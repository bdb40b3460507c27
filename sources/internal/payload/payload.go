package payload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// SplitAuto is a value of the option split. It makes a row of each element of an array, of a lone value, or else of each line.
const SplitAuto = "auto"

// Decoder is safe for concurrent use.
type Decoder struct {
	spec format.Spec
	// split is the option, and bySplit has the specs that SplitAuto chooses from.
	split   string
	bySplit map[string]*format.Spec
}

// NewDecoder reads the format's options, and refuses all others but the settings and the connector's own.
func NewDecoder(def sources.Definition, r *options.Reader, own ...string) (*Decoder, error) {
	names, known := format.OptionNames(def.Format)
	if !known {
		return nil, sqlerr.Unsupported("FORMAT %s over HTTP", strings.ToUpper(def.Format)).WithHint("The formats are: BYTES, CSV, JSON, TEXT.")
	}
	if def.Envelope == "upsert" && len(def.Key) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "ENVELOPE UPSERT needs a PRIMARY KEY").WithHint("Declare the columns, and which of them are the key.")
	}
	r.Only("this source in FORMAT "+strings.ToUpper(def.Format), slices.Concat(sources.SettingNames(), names, own)...)
	d := &Decoder{split: strings.ToLower(def.Options["split"]), spec: format.Spec{
		Format: def.Format, Columns: def.Columns, Defaults: def.Defaults, Zone: cmp.Or(def.Zone, time.UTC),
		RefuseChangeLog: def.Envelope == "", Envelope: def.Envelope, Key: def.Key,
	}}
	if d.split != SplitAuto || def.Format != format.JSON {
		d.spec.Options = format.ReadOptions(r)
		return d, r.Err
	}
	d.bySplit = map[string]*format.Spec{}
	for _, split := range []string{"element", "file", "line"} {
		chosen := options.Reader{Values: maps.Clone(def.Options)}
		chosen.Values["split"] = split
		d.spec.Options = format.ReadOptions(&chosen)
		d.bySplit[split], r.Err = new(d.spec), cmp.Or(r.Err, chosen.Err)
	}
	return d, r.Err
}

// Columns infers the columns from a sample, which may be nil, or checks those that were declared.
func (d *Decoder) Columns(sample []byte) (columns []types.Column, err error) {
	const sampledBytes = 16 << 20
	survey, columns := format.NewSurvey(d.spec), slices.Clone(d.spec.Columns)
	kind, whole := map[string]types.Kind{format.Text: types.Text, format.Bytes: types.Bytea}[d.spec.Format]
	if !whole && sample != nil {
		err = survey.Add(bytes.NewReader(sample), int64(len(sample)), sampledBytes, true)
	}
	switch err = cmp.Or(err, survey.CheckEnvelope()); {
	case err != nil:
	case whole && len(columns) == 0:
		columns = []types.Column{{Name: "data", Type: types.Of(kind)}}
	case whole && (len(columns) > 1 || columns[0].Type.Kind != kind):
		err = sqlerr.New(sqlerr.InvalidTableDefinition, "FORMAT %s gives one column, of type %s", strings.ToUpper(d.spec.Format), kind).
			WithHint("Leave out the column list, and take the data apart in a view.")
	case len(columns) == 0:
		columns, err = survey.Columns()
	default:
		err = survey.CheckKeys(&d.spec)
	}
	for _, i := range d.spec.Key {
		if i < len(columns) {
			columns[i].NotNull = true
		}
	}
	return columns, err
}

// Contents is a body, decoded.
type Contents struct {
	Rows *batch.Batch
	// Lines has the line on which each row begins.
	Lines   []int64
	Rejects []format.Reject
}

// Reject lists a row that was decoded, but cannot be applied.
func (c *Contents) Reject(row int, reason string) {
	values := make([]string, len(c.Rows.Columns))
	for i := range values {
		if v := &c.Rows.Columns[i]; !v.IsNull(row) {
			values[i] = string(types.FormatText(nil, v, row, time.UTC))
		}
	}
	c.Rejects = append(c.Rejects, format.Reject{Line: c.Lines[row], Reason: reason, Record: strings.Join(values, ",")})
}

// Trim returns JSON without a byte order mark or the space around it.
func Trim(body []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))) }

// Decode rejects a JSON array that is not valid as one record, since the rows after its flaw could not be listed.
func (d *Decoder) Decode(body []byte) (*Contents, error) {
	spec, c := &d.spec, &Contents{Rows: batch.New(types.ColumnTypes(d.spec.Columns))}
	text := Trim(body)
	array := d.spec.Format == format.JSON && d.split != "line" && bytes.HasPrefix(text, []byte("["))
	switch {
	case array && !json.Valid(text):
		c.Rejects = []format.Reject{{Line: 1, Reason: "the body is not a valid JSON array", Record: format.Printable(string(body))}}
		return c, nil
	case d.bySplit == nil:
	case array:
		spec = d.bySplit["element"]
	case json.Valid(text):
		spec = d.bySplit["file"]
	default:
		spec = d.bySplit["line"]
	}
	decoder, piece := format.NewDecoder(spec, bytes.NewReader(body), int64(len(body)), format.Position{}, true), format.NewPiece(spec)
	defer decoder.Close()
	for {
		if more, err := decoder.Next(piece); !more {
			return c, err
		}
		for row, diff := range piece.Rows.Diffs {
			c.Rows.AppendRow(piece.Rows, row, diff)
		}
		c.Lines, c.Rejects = append(c.Lines, piece.Lines...), append(c.Rejects, piece.Rejects...)
	}
}

// Refusal is the error of a record under on_error = 'stop' or 'hold'.
func Refusal(r format.Reject) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataException, "line %d: %s", r.Line, r.Reason)
}
