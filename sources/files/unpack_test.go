package files

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/freshet-db/freshet/sources"
)

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	must(t, err)
	must(t, w.Close())
	return packed.String()
}

func zstandard(t *testing.T, text string) string {
	w, err := zstd.NewWriter(nil)
	must(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestCompressedFilesChangeAsPlainOnesDo(t *testing.T) {
	for name, pack := range map[string]func(*testing.T, string) string{"a.csv.gz": gzipped, "a.csv.zst": zstandard, "misnamed.csv": gzipped} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "").write(name, pack(t, "k,v\na,1\nb,2")).start()
			f.want("rows", f.Rows(), "[a|1 b|2]")
			f.append(name, pack(t, "0\nc,3\n"))
			f.wantChanges("[[+b|20 +c|3 -b|2]]")
			f.write(name, pack(t, "k,v\na,1\nc,4\n"))
			f.wantChanges("[[+c|4 -b|20 -c|3]]")
		})
	}
}

func TestFormatAndColumnsAreInferredThroughCompression(t *testing.T) {
	f := newFixture(t, "").write("a.jsonl.gz", gzipped(t, `{"id": 1, "name": "x"}`))
	def, err := Connector{}.Resolve(t.Context(), sources.Definition{Address: f.dir}, f.dir)
	must(t, err)
	f.want("definition", fmt.Sprint(def.Format, " ", def.Columns[0].Type, " ", def.Columns[1].Name), "json bigint name")
}

func TestACutArchiveIsRejectedUntilItIsWhole(t *testing.T) {
	t.Parallel()
	whole := gzipped(t, "k,v\na,1\nb,2\n")
	f := newFixture(t, "").write("a.csv.gz", whole[:len(whole)-6]).write("b.csv", "k,v\nc,3\n").start()
	f.want("rows", f.Rows(), "[c|3]")
	if got := fmt.Sprint(f.Rejections()); !strings.Contains(got, "the gzip data is damaged or cut short") {
		t.Fatal(got)
	}
	f.append("a.csv.gz", whole[len(whole)-6:])
	f.wantChanges("[[+a|1 +b|2]]")
	f.wantRejected("[]")
}

func TestDecompressedSizeIsLimited(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "decompressed_limit=1KiB").write("a.csv.gz", gzipped(t, "k,v\n"+strings.Repeat("a,1\n", 300))).start()
	f.want("rows", f.Rows(), "[]")
	if got := fmt.Sprint(f.Rejections()); !strings.Contains(got, "more than the limit of 1.0 KiB: raise it with the option decompressed_limit") {
		t.Fatal(got)
	}
}
