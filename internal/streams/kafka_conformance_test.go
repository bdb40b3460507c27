package streams

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// debeziumSample returns the events of some files: lines that may have key^ before them, or one object of named events.
func debeziumSample(t *testing.T, pattern string) (records []*kgo.Record) {
	paths, err := filepath.Glob(filepath.Join(os.Getenv("FRESHET_TEST_CORPUS"), "debezium", pattern))
	if Check(t, err); len(paths) == 0 {
		t.Fatalf("the corpus has no %s", pattern)
	}
	for _, path := range paths {
		text := Read(t, path)
		if strings.HasSuffix(path, ".json") {
			var events map[string]json.RawMessage
			Check(t, json.Unmarshal([]byte(text), &events))
			records = append(records, kgo.SliceRecord(events["expected_snapshot"]), kgo.SliceRecord(events["expected_binlog"]))
			continue
		}
		for line := range strings.Lines(text) {
			if key, value, keyed := strings.Cut(line, "^{"); keyed {
				records = append(records, kgo.KeyStringRecord(key, "{"+value))
			} else if strings.HasPrefix(line, "{") {
				records = append(records, kgo.StringRecord(line))
			}
		}
	}
	return records
}

func checkDebeziumSamplesAreCovered(t *testing.T, patterns []string) {
	corpus := os.DirFS(filepath.Join(os.Getenv("FRESHET_TEST_CORPUS"), "debezium"))
	Check(t, fs.WalkDir(corpus, ".", func(path string, entry fs.DirEntry, err error) error {
		matches := func(pattern string) bool { found, _ := filepath.Match(pattern, path); return found }
		if err == nil && !entry.IsDir() && strings.HasPrefix(entry.Name(), "debezium") && !slices.ContainsFunc(patterns, matches) {
			t.Errorf("no case reads %s", path)
		}
		return err
	}))
}

func TestConformanceOfDebeziumThroughKafka(t *testing.T) {
	if os.Getenv("FRESHET_TEST_CORPUS") == "" {
		t.Skip("FRESHET_TEST_CORPUS is not set")
	}
	const (
		customers   = "id int PRIMARY KEY, first_name text, last_name text, email text"
		names       = "1001|Sally|Thomas\n1002|George|Bailey\n1003|Edward|Walker\n1004|Anne1|Kretchmar\n1005|add|add2"
		documents   = "_id jsonb PRIMARY KEY, first_name text"
		ofDocuments = "_id ->> '$numberLong', first_name"
		firstNames  = "1001|Sally\n1002|George\n1003|Edward\n1004|Anne"
		products    = "id int PRIMARY KEY, weight real, age int DEFAULT NULL, address text DEFAULT NULL"
		times       = "date_c date, time_c time, datetime6_c timestamp, timestamp_c timestamptz, json_c jsonb"
		moments     = `2020-07-17|18:00:22|2020-07-17 18:00:22.123456|2020-07-17 18:33:22+00|{"key1": "value1"}`
	)
	cases := kafkaCases{}
	// Without a key, a sample gives the same rows unless keyless has how many there are, and how many errors.
	samples := map[string]struct{ columns, with, show, want, rejected, keyless string }{
		"flink/*.txt": {columns: "id int PRIMARY KEY, description text, weight real", show: "id, left(description, 4), weight",
			want: "101|Smal|3.14\n102|12V |8.1\n103|12-p|0.8\n104|12oz|0.75\n105|14oz|0.875\n106|18oz|1\n107|box |5.1\n108|wate|0.1\n109|24 i|22.2\n110|new |0.5"},
		"risingwave/debezium_log.1":                 {columns: customers, show: "id, first_name, last_name", want: names},
		"risingwave/debezium_log_no_schema_field.1": {columns: customers, show: "id, first_name, last_name", want: names},
		"risingwave/debezium_ignore_case_json.1": {columns: "l_orderkey int, l_linenumber int, l_extendedprice numeric, l_shipdate date, PRIMARY KEY (l_orderkey, l_linenumber)",
			want: "56165|1|55828.11|1992-06-22\n56166|1|19378.81|1993-11-07\n56166|2|4830.25|1993-09-15"},
		"risingwave/debezium_mess_key.1": {columns: "order_id int PRIMARY KEY, order_date timestamp, product_id int", with: ", time_unit = 'ms'", keyless: "3|1",
			want: "1|2019-05-21 09:27:20|3\n2|2019-05-21 09:27:20.001|2\n3|2019-05-21 09:27:20.002|2"},
		"risingwave/debezium_mongo_json_customers.1":                 {columns: documents, show: ofDocuments, want: firstNames},
		"risingwave/debezium_mongo_json_customers_no_schema_field.1": {columns: documents, show: ofDocuments, want: firstNames},
		"paimon/nestedtype/*.txt":                                    {columns: `id int PRIMARY KEY, "row" jsonb`, want: `101|{"row_key": "value"}`},
		"paimon/nullvalue/*.txt":                                     {columns: "id int PRIMARY KEY, value text", want: "1|A\n2|B"},
		"paimon/schemaevolution/*.txt":                               {columns: products, keyless: "5|1", want: "102|8.1||\n103|0.8|18|\n104|0.75|24|\n105|0.875||Beijing\n107|5.3||"},
		"paimon/schema/schemaevolution/*.txt":                        {columns: products, keyless: "4|0", want: "103|0.8|18|\n104|0.75|24|\n105|0.75|24|"},
		"paimon/schema/alltype/*.txt":                                {columns: "_id int PRIMARY KEY, _bit bigint, _date date, _datetime3 timestamp", want: "1|1991|2023-03-23|2023-03-23 14:30:05.123"},
		// This one's schema calls id an integer, and its payload has base64 there.
		"flink-cdc/*-include.json": {columns: "id text PRIMARY KEY, decimal_c numeric, datetime3_c timestamp, " + strings.Replace(times, "jsonb", "text", 1), keyless: "1|1",
			want: "AQ==|123.4567|2020-07-17 18:00:22.123|" + strings.Replace(moments, ": ", ":", 1)},
		"flink-cdc/*-numeric-decimal.json": {columns: "id int PRIMARY KEY, decimal_c numeric, " + times, with: ", time_unit = 'us'", want: "1|123.4567|" + moments},
		// Without its schema, a decimal in base64 has no known scale.
		"flink-cdc/*-exclude.json": {columns: "id text PRIMARY KEY, decimal_c numeric", rejected: "scale is not known"},
	}
	checkDebeziumSamplesAreCovered(t, slices.Collect(maps.Keys(samples)))
	keyClause := regexp.MustCompile(`,? PRIMARY KEY( \(.*\))?`)
	for pattern, sample := range samples {
		cases[pattern] = func(t *testing.T, c kafkaCase) {
			c.create(1)
			c.send(debeziumSample(t, pattern)...)
			c.do("CREATE SOURCE $s (" + sample.columns + ") FROM $from FORMAT JSON ENVELOPE DEBEZIUM WITH ($topic" + sample.with + ")")
			query := "SELECT " + cmp.Or(sample.show, "*") + " FROM $s ORDER BY 1, 2"
			if sample.rejected == "" {
				c.synced(kafkaErrors)
			}
			c.synced(query, sample.want)
			Contains(t, c.Query(c.sql(kafkaErrors)), sample.rejected)
			if sample.rejected == "" {
				// The messages' keys are left out, so that no PRIMARY KEY is sought in them.
				bag := newKafkaCase(c.Connection, c.kafka)
				bag.create(1)
				for _, record := range debeziumSample(t, pattern) {
					bag.send(kgo.SliceRecord(record.Value))
				}
				from := " FROM $from ENVELOPE DEBEZIUM WITH ($topic" + sample.with + ")"
				bag.do("CREATE SOURCE $s ("+keyClause.ReplaceAllString(sample.columns, "")+")"+from, "CREATE SOURCE $s_inferred"+from)
				counts := cmp.Or(sample.keyless, fmt.Sprint(strings.Count(sample.want, "\n")+1, "|0"))
				bag.synced("SELECT count(*), (SELECT count(*) FROM freshet.source_errors WHERE source = '$s') FROM $s", counts)
				bag.Expect(bag.sql("SELECT count(*) FROM $s_inferred"), counts[:strings.Index(counts, "|")])
				if sample.keyless == "" {
					bag.synced(query, sample.want)
				}
			}
			c.send(debeziumSample(t, pattern)...)
			c.synced(query, sample.want)
		}
	}
	cases.run(t, testserver.NewKafka(t))
}
