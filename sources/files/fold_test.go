package files

import (
	"os"
	"testing"

	"github.com/freshet-db/freshet/sources"
)

func enveloped(format, envelope string) func(*sources.Definition) {
	return func(def *sources.Definition) { def.Format, def.Envelope = format, envelope }
}

func TestUnderUpsertTheLastRecordWins(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "", keyed, enveloped("csv", "upsert")).write("1.csv", "k,v\na,1\nb,2\na,3\n").start()
	f.want("rows", f.Rows(), "[a|3 b|2]")
	f.write("2.csv", "k,v\nb,4\n")
	f.wantChanges("[[+b|4 -b|2]]")
	must(t, f.Stop())
	must(t, os.Remove(f.path("2.csv")))
	f.Start(Connector{}.Run)
	f.wantChanges("[[+b|2 -b|4]]")
	f.wantRejected("[]")
}

func TestDiffsAddUpAcrossFiles(t *testing.T) {
	t.Parallel()
	const header = "_time,_diff,k,v\n"
	f := newFixture(t, "", enveloped("csv", "diff")).write("1.csv", header+"1,2,a,1\n1,1,b,2\n").start()
	f.want("rows", f.Rows(), "[a|1 a|1 b|2]")
	f.write("2.csv", header+"2,-1,a,1\n2,-1,b,2\n2,1,b,3\n2,-1,z,0\n")
	f.wantChanges("[[+b|3 -a|1 -b|2]]")
	f.wantRejected("[2.csv:5]")
	f.append("1.csv", "1,1,z,0\n")
	f.wantChanges("[]")
	f.wantRejected("[]")
}

func TestDebeziumEventsApplyWithAndWithoutAKey(t *testing.T) {
	for name, adjust := range map[string]func(*sources.Definition){"keyed": keyed, "plain": func(*sources.Definition) {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "", adjust, enveloped("json", "debezium")).write("a.json",
				`{"op":"r","before":null,"after":{"k":"a","v":1}}`+"\n"+`{"op":"c","before":null,"after":{"k":"b","v":2}}`+"\n").start()
			f.append("a.json", `{"op":"u","before":{"k":"a","v":1},"after":{"k":"a","v":5}}`+"\n"+`{"op":"d","before":{"k":"b","v":2},"after":null}`+"\n")
			f.wantChanges("[[+a|5 -a|1 -b|2]]")
		})
	}
}
