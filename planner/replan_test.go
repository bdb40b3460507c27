package planner

import (
	"slices"
	"testing"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (w *world) id(name string) catalog.ID { return w.catalog.ByName(catalog.PublicSchema, name).ID }

func TestRebuildPlansAViewAndWhatFollowsIt(t *testing.T) {
	w := goldenWorld(t)
	w.define(t, `
		CREATE MATERIALIZED VIEW before AS TABLE orders;
		CREATE MATERIALIZED VIEW failed WITH (work_limit = 7) AS SELECT id, units FROM before;
		CREATE MATERIALIZED VIEW beside AS TABLE before;
		CREATE INDEX by_units ON failed (units);
		CREATE VIEW through AS TABLE failed;
		CREATE MATERIALIZED VIEW after AS TABLE through;
		ALTER MATERIALIZED VIEW failed RENAME TO renamed`)
	d, err := Rebuild(w.catalog, w.id("renamed"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	var replanned, built []string
	for _, id := range d.Replanned {
		replanned = append(replanned, d.Catalog.ByID(id).Name)
	}
	for _, build := range d.Builds {
		if built = append(built, build.Built().Name); d.Catalog.ByID(build.Built().ID) != build.Built() {
			t.Errorf("the catalog lacks the new %s", build.Built().Name)
		}
	}
	if !slices.Equal(replanned, []string{"renamed", "by_units", "through", "after"}) || !slices.Equal(built, []string{"renamed", "by_units", "after"}) {
		t.Fatalf("replanned %v and built %v", replanned, built)
	}
	if limit := d.Builds[0].(*CreateMaterializedView).WorkLimit; d.Tag != "REFRESH MATERIALIZED VIEW" || !d.Redefines || limit != 7 {
		t.Errorf("tag %q, redefines %t, work limit %d", d.Tag, d.Redefines, limit)
	}
}

func TestWhatCannotBeRebuilt(t *testing.T) {
	w := goldenWorld(t)
	w.catalog = w.catalog.Supplying(suppliedFunctions(twice))
	w.define(t, `
		CREATE MATERIALIZED VIEW doubled AS SELECT twice(id) FROM orders`)
	for id, want := range map[catalog.ID]sqlerr.Error{
		w.id("doubled"): {Message: "function twice(bigint) does not exist", Where: "materialized view doubled"},
		w.id("orders"):  {Message: `"orders" is not a materialized view`},
		999:             {Message: "materialized view with id 999 does not exist"},
	} {
		_, err := Rebuild(w.catalog.Supplying(nil), id, Options{})
		if err == nil {
			t.Errorf("no error, want %s", want.Message)
		} else if got := sqlerr.From(err); got.Message != want.Message || got.Where != want.Where || got.Position != 0 {
			t.Errorf("got %#v, want %s", got, want.Message)
		}
	}
}
