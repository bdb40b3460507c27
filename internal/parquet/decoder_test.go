package parquet

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sql/types"
)

func TestADeclaredTypeTakesOnlyWhatItHoldsExactly(t *testing.T) {
	for _, c := range [][5]string{
		// The field's type, the column's, a value that fits, what it is read as, and one that does not fit.
		{"int8", "int2", "-32768", "-32768", "32768"},
		{"int8", "float8", "9007199254740992", "9.007199254740992e+15", "9007199254740993"},
		{"float8", "int4", "2", "2", "2.5"},
		{"float8", "float4", "0.5", "0.5", "0.1234567890123"},
		{"numeric", "int4", "3", "3", "3.01"},
		{"text", "date", "2025-01-31", "2025-01-31", "soon"},
		{"bytea", "text", `\x61`, "a", `\xff`},
		{"timestamp", "date", "2025-01-31 00:00", "2025-01-31", "2025-01-31 00:01"},
		{"int8[]", "int2[]", "{1,NULL}", "{1,NULL}", "{1,70000}"},
		{"int4", "int4 required", "1", "1", "NULL"},
	} {
		file := fileOf(t, sourcetest.Columns("v "+c[0]), c[2], c[4], c[2])
		rows, rejects := decodeAll(t, &format.Spec{Columns: sourcetest.Columns("v " + c[1])}, file, format.Position{})
		if expectRows(t, rows, []string{c[3], c[3]}); len(rejects) != 1 || rejects[0].Line != 2 || !strings.Contains(rejects[0].Reason, `column "v"`) {
			t.Errorf("%s as %s: %+v", c[0], c[1], rejects)
		}
	}
}

func TestAFileThatCannotBeReadIsOneRejection(t *testing.T) {
	good := fileOf(t, sourcetest.Columns("n int4, s text"), "1|needle")
	for want, c := range map[string]struct {
		columns string
		file    []byte
	}{
		"does not end with PAR1":       {"n int4", good[:len(good)-1]},
		"is encrypted":                 {"n int4", bytes.ReplaceAll(good, []byte(magic), []byte(encryptedMagic))},
		"does not match its checksum":  {"s text", bytes.Replace(good, []byte("needle"), []byte("noodle"), 1)},
		`no field for the column "m"`:  {"m int4", good},
		"which cannot be read as date": {"n date", good},
		"it is a change log":           {"n int4", fileOf(t, sourcetest.Columns("_time int8, _diff int8, n int4"), "1|1|1")},
	} {
		rows, rejects := decodeAll(t, &format.Spec{Columns: sourcetest.Columns(c.columns), RefuseChangeLog: true}, c.file, format.Position{})
		if len(rows) > 0 || len(rejects) != 1 || !strings.Contains(rejects[0].Reason, want) {
			t.Errorf("got %v and %+v, want %s", rows, rejects, want)
		}
	}
}

func TestReadingResumesAtAnyRowOfAnyRowGroup(t *testing.T) {
	columns, want := []types.Column{column("n", types.Of(types.Int4))}, make([]string, 2*groupRows+5)
	for i := range want {
		want[i] = strconv.Itoa(i)
	}
	file := fileOf(t, columns, want...)
	for _, from := range []int{0, groupRows - 1, groupRows, len(want) - 7, len(want)} {
		t.Run(fmt.Sprint(from), func(t *testing.T) {
			got, _ := decodeAll(t, &format.Spec{Columns: columns}, file, format.Position{Offset: int64(from)})
			expectRows(t, got, want[from:])
		})
	}
}
