package planner

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

const goldenSchema = `
CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, region varchar(10));
CREATE TABLE orders (id bigint PRIMARY KEY, customer int, amount numeric(10,2) DEFAULT 0, units int, placed timestamptz DEFAULT now());
CREATE TABLE lines (order_id bigint, n int, item text, PRIMARY KEY (order_id, n));
CREATE SOURCE readings (sensor int, value float8) FROM FILES 'readings/'`

// TestGolden runs the scripts in testdata; -rewrite renews their answers. Each
// plan that could be maintained must also survive being stored.
//
//	define                      keeps the objects that the statements create
//	explain [fires=r] [idle=r]  prints a plan, which rule r must or must not change
//	sample of=t rows=n          has the rows of a query be a sample of the n rows of t
//	view [fires=r] [idle=r]     is explain for a materialized view, which samples shape
//	describe                    prints what each statement plans to, or its error
func TestGolden(t *testing.T) {
	stored := 0
	datadriven.Walk(t, "testdata/golden", func(t *testing.T, path string) {
		w, samples := goldenWorld(t), map[string]*Sample{}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			for _, sql := range split(d.Input) {
				stored += checkStorable(t, w, sql)
			}
			switch d.Cmd {
			case "define":
				w.define(t, d.Input)
				return ""
			case "explain":
				return explainChecked(t, d, func(disabled ...string) []string {
					return w.mustPlan(t, "EXPLAIN "+d.Input, Options{DisabledRules: disabled}).(*Explain).Lines
				})
			case "sample":
				var name string
				var total int
				d.ScanArgs(t, "of", &name)
				d.ScanArgs(t, "rows", &total)
				samples[name] = sampleOf(t, w, dataflow.New(dataflow.Options{Workers: 1}), d.Input, float64(total))
				return ""
			case "view":
				return explainChecked(t, d, func(disabled ...string) []string {
					return Explained(planView(t, w, d.Input, samples, disabled).Object)
				})
			case "describe":
				var out strings.Builder
				for _, sql := range split(d.Input) {
					out.WriteString(describe(w, sql) + "\n")
				}
				return out.String()
			}
			t.Fatalf("unknown command %s", d.Cmd)
			return ""
		})
	})
	t.Logf("%d plans were stored and read back", stored)
}

func TestEveryRuleHasGoldenPlans(t *testing.T) {
	for _, rule := range RuleNames() {
		script, err := os.ReadFile("testdata/golden/rules/" + rule)
		if err != nil || !strings.Contains(string(script), "fires="+rule) {
			t.Errorf("no golden plan shows %s firing (%v)", rule, err)
		}
	}
}

func explainChecked(t *testing.T, d *datadriven.TestData, lines func(disabled ...string) []string) string {
	for _, arg := range d.CmdArgs {
		if fired := !slices.Equal(lines(), lines(arg.Vals...)); fired != (arg.Key == "fires") {
			t.Errorf("%s: expected %s", d.Pos, arg)
		}
	}
	return strings.Join(lines(), "\n")
}

func describe(w *world, sql string) string {
	planned, err := w.plan(sql, Options{})
	if err != nil {
		return describeError(sql, err)
	}
	text := describeStatement(w, planned.Statement)
	if len(planned.Parameters) > 0 {
		text += fmt.Sprintf(" parameters=%v", planned.Parameters)
	}
	return text
}

// describeStatement also takes a Build.
func describeStatement(w *world, statement any) string {
	switch s := statement.(type) {
	case *Query:
		return describeColumns(s.Columns)
	case *Update:
		return fmt.Sprintf("update changes-key=%t", s.ChangesKey)
	case *CopyFrom:
		return fmt.Sprintf("copy fields=%v computed=%d %s", s.Fields, len(s.Row), describeFormat(s.Format))
	case *CopyTo:
		return "copy " + describeStatement(w, s.Rows) + " " + describeFormat(s.Format)
	case *Subscribe:
		return fmt.Sprintf("subscribe %s planned=%t snapshot=%t progress=%t after=%t up-to=%t",
			describeColumns(s.Columns), s.Plan != nil, s.Snapshot, s.Progress, s.After != nil, s.UpTo != nil)
	case *CreateMaterializedView:
		text := fmt.Sprintf("%s retain=%s", describeObject(w, s.Object), s.Retain)
		if s.WorkLimit != 0 {
			text += fmt.Sprint(" work-limit=", s.WorkLimit)
		}
		return text
	case *CreateSource:
		defaults := ""
		for _, value := range s.Defaults {
			defaults += fmt.Sprint(value, " ")
		}
		return fmt.Sprintf("%s %v defaults=%sinclude=%v", describeObject(w, s.Object), s.Connection, defaults, s.Include)
	case *CreateSink:
		return fmt.Sprintf("%s %v planned=%t upsert-key=%v", describeObject(w, s.Object), s.Connection, s.Plan != nil, s.Key)
	case Build:
		return describeObject(w, s.Built())
	case *Definition:
		if len(s.Builds) > 0 {
			return describeStatement(w, s.Builds[0])
		}
		if changed, _ := s.Catalog.Since(w.catalog); len(changed) > 0 {
			return describeObject(w, changed[0])
		}
		return s.Tag
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", statement), "*planner.")
}

func describeFormat(f types.CopyFormat) string {
	return fmt.Sprintf("csv=%t header=%t characters=%q null=%q", f.CSV, f.Header, []byte{f.Delimiter, f.Quote, f.Escape}, f.Null)
}

func describeObject(w *world, object *catalog.Object) string {
	var dependencies []string
	for _, id := range object.DependsOn {
		dependencies = append(dependencies, w.catalog.ByID(id).Name)
	}
	return fmt.Sprintf("%s %s %s key=%s%v reads=%v",
		object.Kind, object.Name, describeColumns(object.Columns), object.KeyName, object.Key, dependencies)
}
