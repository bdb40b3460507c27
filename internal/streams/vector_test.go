package streams

import (
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

const (
	vectorTable = `CREATE TABLE $s_in (id int PRIMARY KEY, v vector(2), many vector[]);
		INSERT INTO $s_in VALUES (1, '[0.1,-3e38]', '{"[1,2]",NULL}'), (2, NULL, NULL), (3, '[5,6]', '{}')`
	vectorEdit = "UPDATE $s_in SET v = v + v WHERE id = 3"
)

var editedVectors = []string{`1|[0.1,-3e+38]|{"[1,2]",NULL}`, "2||", "3|[10,12]|{}"}

func TestVectorsPassThroughKafka(t *testing.T) {
	t.Parallel()
	registry := testserver.NewSchemaRegistry(t)
	through := func(clauses, with string) func(*testing.T, kafkaCase) {
		return func(_ *testing.T, c kafkaCase) {
			c.do(vectorTable, "CREATE SINK $s_out FROM $s_in INTO $from "+clauses+" WITH ($topic, partitions = 1"+with+")", "SYNC", vectorEdit, "SYNC",
				"CREATE SOURCE $s (id int PRIMARY KEY, v vector(2), many vector[]) FROM $from "+clauses+" WITH ($topic"+with+")")
			c.synced("SELECT reason FROM freshet.source_errors")
			c.synced("SELECT * FROM $s ORDER BY id", editedVectors...)
		}
	}
	kafkaCases{
		"JSON":     through("FORMAT JSON ENVELOPE DIFF", ""),
		"Debezium": through("FORMAT JSON ENVELOPE DEBEZIUM", ""),
		"Avro":     through("FORMAT AVRO ENVELOPE DIFF", ", schema_registry = '"+registry.URL+"'"),
	}.run(t, testserver.NewKafka(t))
}

func TestVectorsPassThroughPgvector(t *testing.T) {
	t.Parallel()
	url := testserver.Pgvector(t, "--wal_level=logical")
	postgres := Database(url).Connect(t)
	server := Serve(t, t.TempDir(), "--data", "data", "--http", "off")
	c := server.Connect(t)
	named := strings.NewReplacer("$s", "t").Replace
	c.Query(named(vectorTable))
	into := " FROM t_in INTO POSTGRES '" + url + "' "
	c.Query("CREATE SINK early" + into + "WITH (table = 'early', create_table = true)")
	Contains(t, server.Psql(t, "SYNC").Stderr.String(), "CREATE EXTENSION vector")
	c.Query("DROP SINK early")
	postgres.Query("CREATE EXTENSION vector")
	c.Query("CREATE SINK keyed" + into + "ENVELOPE UPSERT (KEY (id)) WITH (table = 'keyed', create_table = true)")
	c.Query("CREATE SINK bag FROM (SELECT v FROM t_in) INTO POSTGRES '" + url + "' WITH (table = 'bag', create_table = true)")
	for _, statement := range []string{"SYNC", "CREATE SOURCE keyed_back " + fromPostgres(url) + " WITH (table = 'keyed')", "SYNC", named(vectorEdit), "SYNC", "SYNC"} {
		c.Query(statement)
	}
	postgres.Expect("SELECT * FROM keyed ORDER BY id", editedVectors...)
	postgres.Expect("SELECT v FROM bag WHERE v IS NOT NULL ORDER BY v", "[0.1,-3e+38]", "[10,12]")
	c.Expect("SELECT * FROM keyed_back ORDER BY id", editedVectors...)
	c.Expect("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'keyed_back'::regclass AND attnum > 1 ORDER BY attnum", "vector(2)", "vector[]")
}
