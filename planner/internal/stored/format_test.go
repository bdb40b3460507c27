package stored

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	bigint   = types.Of(types.Int8)
	text     = types.Of(types.Text)
	supplied = functions.Supplied{Name: "score", Args: []types.Type{types.ArrayOf(text)}, Result: bigint, SeesNulls: true}.Function()
)

func supply(string) *functions.Function { return supplied }

func mustEncode(t testing.TB, root plan.Node, exprs []plan.Expr) []byte {
	t.Helper()
	encoded, err := Encode(root, exprs)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func checkDecodes(t *testing.T, encoded []byte, root plan.Node, exprs []plan.Expr) plan.Node {
	t.Helper()
	gotRoot, gotExprs, err := Decode(encoded, supply)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(gotRoot, root) || !reflect.DeepEqual(gotExprs, exprs) {
		t.Fatalf("%.2000s is read as %.2000s", encoded, mustEncode(t, gotRoot, gotExprs))
	}
	return gotRoot
}

// sample has every form of value, and every origin of a function.
func sample() (*plan.Recursion, []plan.Expr) {
	short := types.Type{Kind: types.Varchar, Limited: true, Precision: 3}
	level := types.EnumOf(7, "level", []string{"low", `"<high>"`})
	cast := func(from, to types.Type, context functions.CastContext) *functions.Function {
		f, _ := functions.Cast(from, to, context)
		return f
	}
	less, _ := functions.ResolveOperator("<", []types.Type{bigint, bigint})
	concat, _ := functions.ResolveFunction("concat", []types.Type{text})
	var exprs []plan.Expr
	for _, f := range []*functions.Function{
		less, less.Quantified(false), less.Quantified(true), concat.Spread(), functions.BuildRow, supplied,
		cast(text, bigint, functions.Explicit).Lenient(), cast(text, short, functions.Assignment), cast(text, short, functions.Explicit),
		cast(types.ArrayOf(text), types.ArrayOf(short), functions.Assignment), cast(types.ArrayOf(text), types.ArrayOf(short), functions.Explicit),
	} {
		exprs = append(exprs, &plan.Call{Function: f})
	}
	exprs = append(exprs, nil, &plan.In{
		Arg: &plan.Column{Index: 1, Type: types.RowOf([]types.Field{{Name: "f", Type: types.ArrayOf(level)}, {Name: "g", Type: types.Of(types.Row)}})},
		Values: []types.Value{
			{}, types.Null, {Word: math.MinInt64}, {Word: int64(math.Float64bits(math.NaN()))}, {Bytes: "\x00é\ufffd\u2028"}, {Bytes: "\xff\xc3"},
		},
	})
	schema := plan.Schema{bigint, short, {}}
	scan, working := &plan.Scan{Schema: schema, Relation: plan.ClockID, Columns: []int{}}, &plan.Working{Schema: schema}
	step := &plan.Join{Kind: plan.Semi, Left: working, Right: scan, Ranges: []plan.JoinRange{{Inequality: plan.Inequality{Strict: true}}}}
	return &plan.Recursion{Base: scan, Step: step, Working: working}, exprs
}

// The file is never written again: it stands for the plans in users' data directories.
func TestVersionOneIsRead(t *testing.T) {
	file, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	root, exprs := sample()
	got := checkDecodes(t, file, root, exprs).(*plan.Recursion)
	if step := got.Step.(*plan.Join); step.Left != got.Working || step.Right != got.Base {
		t.Error("nodes are no longer shared")
	}
	var compact bytes.Buffer
	if encoded := mustEncode(t, root, exprs); json.Compact(&compact, file) != nil || !bytes.Equal(encoded, compact.Bytes()) {
		t.Errorf("it is now written as %s", encoded)
	}
}

func TestNothingIsAPlan(t *testing.T) { checkDecodes(t, mustEncode(t, nil, nil), nil, nil) }

func TestEqualNodesStayApart(t *testing.T) {
	root := &plan.Union{Parts: []plan.Node{&plan.Working{}, &plan.Working{}}}
	if got := checkDecodes(t, mustEncode(t, root, nil), root, nil).Inputs(); got[0] == got[1] {
		t.Error("two nodes became one")
	}
}

// fill gives everything within v a value that is not zero.
func fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == sqlType:
		v.Set(reflect.ValueOf(bigint))
	case v.Type() == functionType:
		v.Set(reflect.ValueOf(functions.BuildRow))
	case v.Type() == reflect.TypeFor[plan.Node]():
		v.Set(reflect.ValueOf(&plan.Scan{}))
	case v.Type() == reflect.TypeFor[plan.Expr]():
		v.Set(reflect.ValueOf(&plan.Column{}))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(1))
	case kind == reflect.String:
		v.SetString("s")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(-2)
	default:
		v.SetUint(max(lastValues[v.Type()], 1))
	}
}

func TestEveryFieldIsKept(t *testing.T) {
	for _, partType := range partTypes {
		part := reflect.New(partType)
		fill(part.Elem())
		root, _ := reflect.TypeAssert[plan.Node](part)
		e, _ := reflect.TypeAssert[plan.Expr](part)
		checkDecodes(t, mustEncode(t, root, []plan.Expr{e}), root, []plan.Expr{e})
	}
}

// Package json reads only 10,000 levels, and as a tree this plan would have no end.
func TestDeepAndWidePlans(t *testing.T) {
	var e plan.Expr = &plan.In{Values: slices.Repeat([]types.Value{{Word: 1}}, 50_000)}
	var root plan.Node = &plan.Scan{}
	for range 12_000 {
		e, root = &plan.And{Terms: []plan.Expr{e, e}}, &plan.Join{Left: root, Right: root}
	}
	checkDecodes(t, mustEncode(t, root, []plan.Expr{e}), root, []plan.Expr{e})
}

type strangeNode struct{ plan.Working }

func TestWhatWouldNotComeBackIsNotStored(t *testing.T) {
	for want, root := range map[string]plan.Node{
		"a stored.strangeNode":        &strangeNode{},
		"the plan.JoinKind 200":       &plan.Join{Kind: 200},
		"the function once":           &plan.Generate{Sets: []plan.SetCall{{Function: &functions.Function{Name: "once"}}}},
		"the function try_once":       &plan.Generate{Sets: []plan.SetCall{{Function: (&functions.Function{Name: "once"}).Lenient()}}},
		`the type {"kind":"varchar"}`: &plan.Scan{Schema: plan.Schema{{Kind: types.Varchar, Precision: 1}}},
	} {
		if _, err := Encode(root, nil); err == nil || sqlerr.From(err).Message != "cannot store a plan that has "+want {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestWhatIsNotUnderstoodIsRefused(t *testing.T) {
	const newer, gone, broken = sqlerr.FeatureNotSupported, sqlerr.UndefinedFunction, sqlerr.DataCorrupted
	one := func(rest string) string { return `{"version":1,` + rest + `}` }
	for _, test := range []struct {
		encoded string
		code    sqlerr.Code
		says    string
	}{
		{`{"version":2,"parts":7}`, newer, "format version 2"},
		{one(`"shards":[]`), newer, `the field "shards"`},
		{one(`"parts":[{"Teleport":{}}]`), newer, `the node or expression "Teleport"`},
		{one(`"parts":[{"Join":{"Keys":[{"Fuzzy":true}]}}]`), newer, "the field JoinKey.Fuzzy"},
		{one(`"parts":[{"AsOfJoin":{"Strict":true}}]`), newer, "the field AsOfJoin.Strict"},
		{one(`"parts":[{"Join":{"Kind":200}}]`), newer, "the JoinKind 200"},
		{one(`"types":["money"]`), newer, "the type money"},
		{one(`"functions":[{"origin":"builtin","collation":"de"}]`), newer, `the field "collation"`},
		{one(`"functions":[{"origin":"builtin","name":"abs","args":["text"],"result":"text"}]`), gone, "abs(text) text"},
		{one(`"functions":[{"origin":"try"}]`), gone, "try"},
		{one(`"functions":[{"origin":"parts_cast","args":["money"],"result":"text"}]`), gone, "money"},
		{``, broken, "unexpected end"},
		{`null`, broken, "no version"},
		{one(`"parts":[]`) + "{}", broken, "after top-level value"},
		{one(`"parts":[{}]`), broken, "part 0 has 0 names"},
		{one(`"parts":[{"Not":{"Arg":0}}]`), broken, "0 is no plan.Expr"},
		{one(`"parts":[{"Column":{}}],"root":0`), broken, "0 is no plan.Node"},
		{one(`"parts":[{"Column":{"Type":-1}}]`), broken, "-1 is no types.Type"},
		{one(`"parts":[{"Column":{"Index":1.5}}]`), broken, "1.5 is no int"},
		{one(`"parts":[{"Column":{"Index":null}}]`), broken, "null is no int"},
		{one(`"parts":[{"Join":{"Kind":256}}]`), broken, "256 is no plan.JoinKind"},
		{one(`"parts":[{"Constant":{"Value":{"Bytes":{"base64":"!"}}}}]`), broken, "is no string"},
	} {
		if _, _, err := Decode([]byte(test.encoded), supply); err == nil || sqlerr.From(err).Code != test.code || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s gives %v, want %s and %s", test.encoded, err, test.code, test.says)
		}
	}
}

func FuzzDecode(f *testing.F) {
	root, exprs := sample()
	f.Add(mustEncode(f, root, exprs))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if root, exprs, err := Decode(encoded, supply); err == nil {
			checkDecodes(t, mustEncode(t, root, exprs), root, exprs)
		}
	})
}
