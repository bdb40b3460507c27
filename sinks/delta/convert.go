package delta

import (
	"math"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// convert makes w.rows the rows of b as they would be read back from the table,
// so that a retraction finds its row.
func (w *writer) convert(b *batch.Batch) error {
	w.rows.Reset()
	own := len(w.columns) - len(w.def.Columns)
	for row, diff := range b.Diffs {
		if diff < 0 && w.def.Envelope == "inserts" {
			continue
		}
		if own > 0 {
			w.rows.Columns[0].AppendWord(w.epoch)
			w.rows.Columns[1].AppendWord(diff)
			diff = 1
		}
		for i, column := range w.def.Columns {
			if err := appendStored(&w.rows.Columns[own+i], &b.Columns[i], row); err != nil {
				named := *sqlerr.From(err)
				named.Message = "column " + strconv.Quote(column.Name) + ": " + named.Message
				return &named
			}
		}
		w.rows.Diffs = append(w.rows.Diffs, diff)
	}
	return nil
}

func appendStored(out, in *types.Vector, row int) error {
	switch kind := out.Type.Kind; {
	case in.IsNull(row):
		out.AppendNull()
	case kind == types.Text && in.Type.Kind != types.Text:
		out.AppendTail(types.FormatText(out.Data, in, row, time.UTC))
	case kind == types.Numeric:
		return appendDecimal(out, types.DecodeDecimal(in.Bytes(row)))
	case in.Type.Kind == types.Embedding:
		elements := types.Floats(in.Bytes(row)).Elements()
		out.AppendWord(0)
		return out.SetArray(out.Len()-1, types.ListOf(elements.Items(), elements.Len()))
	case kind == types.Array:
		array, elements := types.DecodeArray(in.Bytes(row)), types.Vector{Type: out.Type.Element()}
		given := array.Elements(in.Type.Element())
		for i := range given.Len() {
			if err := appendStored(&elements, given, i); err != nil {
				return err
			}
		}
		array.Items = elements.Items()
		out.AppendWord(0)
		return out.SetArray(out.Len()-1, array)
	case kind == types.Float4 && math.IsNaN(in.Floats()[row]):
		out.AppendFloat(float64(float32(in.Floats()[row])))
	default:
		out.AppendFrom(in, row)
	}
	return nil
}

func appendDecimal(out *types.Vector, d types.Decimal) error {
	out.AppendWord(0)
	if d.Form != types.Finite || d.Scale > out.Type.Scale && d.Round(out.Type.Scale).Cmp(d) != 0 || out.SetDecimal(out.Len()-1, d) != nil {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "the value %s does not fit decimal(%d,%d)", d, out.Type.Precision, out.Type.Scale).
			WithHint("Round the column in the sink's query, or cast it to a numeric(p,s) that suits it, or to text.")
	}
	return nil
}
