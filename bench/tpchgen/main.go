// Command tpchgen writes the tables of TPC-H at scale 1 into a directory, as
// NAME.tbl with "|" between fields. It is a module of its own so that the
// product does not depend on the generator.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pingcap/go-tpc/tpch/dbgen"
)

func main() {
	shrink := flag.Int("shrink", 1, "keep one in so many orders, with its line items")
	flag.Parse()
	if err := generate(flag.Arg(0), *shrink); err != nil {
		fmt.Fprintln(os.Stderr, "tpchgen:", err)
		os.Exit(1)
	}
}

// tables is a dbgen.Loader for every kind of item. A failed write shows when its buffer is flushed.
type tables struct {
	writers        map[string]*bufio.Writer
	shrink, orders int
}

func generate(dir string, shrink int) error {
	t := &tables{writers: map[string]*bufio.Writer{}, shrink: shrink}
	for _, name := range []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"} {
		file, err := os.Create(filepath.Join(dir, name+".tbl"))
		if err != nil {
			return err
		}
		defer file.Close()
		t.writers[name] = bufio.NewWriterSize(file, 1<<20)
	}
	kinds := []dbgen.Table{dbgen.TRegion, dbgen.TNation, dbgen.TSupp, dbgen.TCust, dbgen.TPartPsupp, dbgen.TOrderLine}
	loaders := map[dbgen.Table]dbgen.Loader{}
	for _, kind := range kinds {
		loaders[kind] = t
	}
	dbgen.InitDbGen(1)
	err := dbgen.DbGen(loaders, kinds)
	for _, w := range t.writers {
		err = errors.Join(err, w.Flush())
	}
	return err
}

func (t *tables) Flush() error { return nil }

func (t *tables) Load(item any) error {
	money := dbgen.FmtMoney
	switch r := item.(type) {
	case *dbgen.Region:
		t.write("region", r.Code, r.Text, r.Comment)
	case *dbgen.Nation:
		t.write("nation", r.Code, r.Text, r.Join, r.Comment)
	case *dbgen.Supp:
		t.write("supplier", r.SuppKey, r.Name, r.Address, r.NationCode, r.Phone, money(r.Acctbal), r.Comment)
	case *dbgen.Cust:
		t.write("customer", r.CustKey, r.Name, r.Address, r.NationCode, r.Phone, money(r.Acctbal), r.MktSegment, r.Comment)
	case *dbgen.Part:
		t.write("part", r.PartKey, r.Name, r.Mfgr, r.Brand, r.Type, r.Size, r.Container, money(r.RetailPrice), r.Comment)
		for _, s := range r.S {
			t.write("partsupp", s.PartKey, s.SuppKey, s.Qty, money(s.SCost), s.Comment)
		}
	case *dbgen.Order:
		if t.orders++; t.orders%t.shrink != 0 {
			break
		}
		t.write("orders", r.OKey, r.CustKey, string(r.Status), money(r.TotalPrice), r.Date, r.OrderPriority, r.Clerk, r.ShipPriority, r.Comment)
		for _, l := range r.Lines {
			t.write("lineitem", l.OKey, l.PartKey, l.SuppKey, l.LCnt, l.Quantity, money(l.EPrice), money(l.Discount), money(l.Tax),
				string(l.RFlag), string(l.LStatus), l.SDate, l.CDate, l.RDate, l.ShipInstruct, l.ShipMode, l.Comment)
		}
	default:
		return fmt.Errorf("no table holds a %T", item)
	}
	return nil
}

func (t *tables) write(table string, first any, rest ...any) {
	w := t.writers[table]
	fmt.Fprint(w, first)
	for _, field := range rest {
		fmt.Fprintf(w, "|%v", field)
	}
	fmt.Fprintln(w)
}
