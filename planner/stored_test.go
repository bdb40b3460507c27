package planner

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// checkStored requires that a plan comes back as it was. DeepEqual holds for two
// functions only if they are one pointer, and equal bytes show equal sharing.
func checkStored(t testing.TB, cat *catalog.Catalog, label string, root plan.Node, exprs []plan.Expr) {
	t.Helper()
	encoded, err := EncodePlan(root, exprs)
	if err != nil {
		t.Fatalf("%.200s: %v", label, err)
	}
	decodedRoot, decodedExprs, err := DecodePlan(cat, encoded)
	if err != nil {
		t.Fatalf("%.200s: %v", label, err)
	}
	again, err := EncodePlan(decodedRoot, decodedExprs)
	if err != nil || !bytes.Equal(again, encoded) || !reflect.DeepEqual(decodedRoot, root) || !reflect.DeepEqual(decodedExprs, exprs) {
		t.Errorf("%.200s comes back changed (%v):\n%.2000s\n%.2000s", label, err, encoded, again)
	}
}

// checkStorable applies checkStored to a query as a view would have it, and to
// whatever a definition builds. It returns the number of plans.
func checkStorable(t testing.TB, w *world, sql string) (plans int) {
	t.Helper()
	planned, err := w.plan("CREATE MATERIALIZED VIEW stored AS SELECT ROW(q.*) FROM ("+sql+"\n) q", Options{})
	if err != nil {
		if planned, err = w.plan(sql, Options{}); err != nil {
			return 0
		}
	}
	definition, ok := planned.Statement.(*Definition)
	if !ok {
		return 0
	}
	for _, build := range definition.Builds {
		switch b := build.(type) {
		case *CreateMaterializedView:
			checkStored(t, w.catalog, sql, b.Plan, nil)
		case *CreateSink:
			checkStored(t, w.catalog, sql, b.Plan, nil)
		case *CreateIndex:
			checkStored(t, w.catalog, sql, nil, b.Key)
		default:
			continue
		}
		plans++
	}
	return plans
}

var twice = functions.Supplied{
	Name: "twice", Args: []types.Type{types.Of(types.Int8)}, Result: types.Of(types.Int8),
	Row: func(args []*types.Vector, out *types.Vector, row int) error {
		out.Words[row] = 2 * args[0].Words[row]
		return nil
	},
}

func suppliedFunctions(s functions.Supplied) []*functions.Function {
	return []*functions.Function{s.Function()}
}

func TestPlansOfRandomQueriesAreStored(t *testing.T) {
	w := newWorld()
	w.define(t, answerTables)
	for seed := range 100 {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		if sql := g.query(2); checkStorable(t, w, sql) != 1 {
			t.Errorf("%s is no view", sql)
		}
	}
}

func TestEveryWayToAFunctionIsStored(t *testing.T) {
	w := goldenWorld(t)
	w.catalog = w.catalog.Supplying(suppliedFunctions(twice))
	w.define(t, "CREATE TYPE level AS ENUM ('low', 'high')")
	for _, sql := range split(`
		SELECT (SELECT units FROM orders WHERE customer = c.id) FROM customers c;
		SELECT id FROM orders LIMIT (SELECT count(*) FROM lines) OFFSET (SELECT count(*) FROM customers);
		SELECT stddev(units), stddev(units::float8), corr(units, id), string_agg(id::text, ',' ORDER BY id) FROM orders;
		SELECT array_agg(id) OVER (ORDER BY units), generate_series(1, units) FROM orders;
		SELECT id < ALL (ARRAY[units]), id = ANY (ARRAY[units]), concat_ws(',', VARIADIC ARRAY[id]) FROM orders;
		SELECT try_cast(name, 'int'), name::varchar(2), ARRAY[name]::varchar(2)[], ARRAY[ARRAY[name]]::level[] FROM customers;
		SELECT (string_to_array(name, ','))[id], (string_to_array(name, ','))[:id], (name::name)[id], c IS NULL, c IS NOT NULL FROM customers c;
		SELECT pg_typeof(twice(id)), 'NaN'::float8, '\xff'::bytea, '1 2'::int2vector, ROW() FROM orders WHERE placed > now() - interval '1 day';
		CREATE SINK out FROM (SELECT twice(id) FROM orders) INTO FILE 'out.csv';
		CREATE INDEX ON orders (twice(units), (amount::numeric(4,1)))`) {
		if checkStorable(t, w, sql) != 1 {
			_, err := w.plan(sql, Options{})
			t.Errorf("%s has no maintained plan: %v", sql, err)
		}
	}
}

func TestSuppliedFunctionsMustComeBackAsTheyWere(t *testing.T) {
	w := goldenWorld(t)
	w.catalog = w.catalog.Supplying(suppliedFunctions(twice))
	index := w.mustPlan(t, "CREATE INDEX ON orders (twice(id))", Options{}).(*Definition).Builds[0].(*CreateIndex)
	encoded, err := EncodePlan(nil, index.Key)
	if err != nil {
		t.Fatal(err)
	}
	reopened := w.catalog.Supplying(suppliedFunctions(twice))
	if _, key, err := DecodePlan(reopened, encoded); err != nil || key[0].(*plan.Call).Function != reopened.SuppliedNamed("twice") {
		t.Errorf("the key does not call the function that is supplied now: %v", err)
	}
	for want, change := range map[string]func(*functions.Supplied){
		"42883 function twice(int8) does not exist": func(s *functions.Supplied) { s.Name = "double" },
		"is now twice() int8.":                      func(s *functions.Supplied) { s.Args = nil },
		"is now twice(int8) text.":                  func(s *functions.Supplied) { s.Result = types.Of(types.Text) },
		"is now twice(int8) int8, volatile.":        func(s *functions.Supplied) { s.Volatile = true },
		"is now twice(int8) int8, called on NULL.":  func(s *functions.Supplied) { s.SeesNulls = true },
	} {
		changed := twice
		change(&changed)
		if _, _, err := DecodePlan(w.catalog.Supplying(suppliedFunctions(changed)), encoded); err == nil || !strings.Contains(describeError("", err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
