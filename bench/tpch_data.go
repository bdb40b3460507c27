package main

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed tpch.sql
var tpchScript string

var tpchTables = []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}

// tpchSQL returns a named section of tpch.sql.
func tpchSQL(name string) string {
	_, rest, _ := strings.Cut(tpchScript, "-- name: "+name+"\n")
	section, _, _ := strings.Cut(rest, "-- name: ")
	return strings.TrimSuffix(strings.TrimSpace(section), ";")
}

// tpchData is the generated tables, and some batches of their orders.
type tpchData struct {
	dir     string
	batches []orderBatch
}

// orderBatch is every thousandth order, with its line items.
type orderBatch struct {
	// keys has the orders' keys, with commas between them.
	keys string
	// rows has the lines of "orders" and of "lineitem".
	rows   map[string][]byte
	counts map[string]int64
}

func (d *tpchData) path(table string) string { return filepath.Join(d.dir, table+".tbl") }

// openTPCH generates the tables unless they are cached, and reads so many batches.
func openTPCH(ctx context.Context, shrink, batches int) (*tpchData, error) {
	dir, err := cacheDir(fmt.Sprintf("tpch-%d", shrink))
	if err != nil {
		return nil, err
	}
	mark := filepath.Join(dir, "generated")
	if _, err := os.Stat(mark); err != nil {
		generate := exec.CommandContext(ctx, "go", "run", "-C", "bench/tpchgen", ".", "-shrink", strconv.Itoa(shrink), dir)
		if output, err := generate.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("generating the tables, from the repository's root: %w\n%s", err, output)
		}
		if err := os.WriteFile(mark, nil, 0o644); err != nil {
			return nil, err
		}
	}
	d := &tpchData{dir: dir, batches: make([]orderBatch, batches)}
	for i := range d.batches {
		d.batches[i].rows, d.batches[i].counts = map[string][]byte{}, map[string]int64{}
	}
	if err := d.readBatches("orders"); err != nil {
		return nil, err
	}
	return d, d.readBatches("lineitem")
}

// readBatches relies on both tables having every order, in the same sequence, with its key first.
func (d *tpchData) readBatches(table string) error {
	file, err := os.Open(d.path(table))
	if err != nil {
		return err
	}
	defer file.Close()
	lines, order, last := bufio.NewScanner(file), -1, ""
	for lines.Scan() {
		key, _, _ := bytes.Cut(lines.Bytes(), []byte("|"))
		if string(key) != last {
			order, last = order+1, string(key)
		}
		if order%1000 >= len(d.batches) {
			continue
		}
		b := &d.batches[order%1000]
		b.counts[table]++
		if b.rows[table] = append(append(b.rows[table], lines.Bytes()...), '\n'); table == "orders" {
			b.keys = strings.TrimPrefix(b.keys+","+last, ",")
		}
	}
	return lines.Err()
}
