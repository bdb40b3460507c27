package freshet_test

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet"
)

// must stands in for handling errors.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type Reading struct {
	Sensor string
	Value  float64
}

func Example() {
	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{}))
	defer db.Close()
	must(db.Exec(ctx, `
		CREATE TABLE readings (sensor text, value float8);
		CREATE MATERIALIZED VIEW peaks AS SELECT sensor, max(value) AS value FROM readings GROUP BY sensor`))
	must(db.Exec(ctx, "INSERT INTO readings VALUES ($1, $2), ('pump', 61.5)", "boiler", 83.9))

	for peak, err := range freshet.Query[Reading](ctx, db, "SELECT * FROM peaks ORDER BY sensor") {
		fmt.Println(must(peak, err))
	}
	// Output:
	// {boiler 83.9}
	// {pump 61.5}
}

func ExampleRow_Scan() {
	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{}))
	defer db.Close()

	var price freshet.Numeric
	var tags []string
	var note *string
	row := must(freshet.QueryRow[freshet.Row](ctx, db, "SELECT 19.90, ARRAY['new', 'red'], NULL"))
	fmt.Println(row.Scan(&price, &tags, &note), price, tags, note)
	// Output: <nil> 19.90 [new red] <nil>
}

func ExampleDB_Transact() {
	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{}))
	defer db.Close()
	must(db.Exec(ctx, "CREATE TABLE stock (item text PRIMARY KEY, count int); INSERT INTO stock VALUES ('bolt', 10)"))

	err := db.Transact(ctx, func(tx *freshet.Tx) error {
		count, err := freshet.QueryRow[int](ctx, tx, "SELECT count FROM stock WHERE item = 'bolt'")
		if err == nil {
			_, err = tx.Exec(ctx, "UPDATE stock SET count = $1 WHERE item = 'bolt'", count/2)
		}
		return err
	})
	fmt.Println(err, must(freshet.QueryRow[int](ctx, db, "SELECT count FROM stock")))
	// Output: <nil> 5
}

func ExampleAppend() {
	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{}))
	defer db.Close()
	must(db.Exec(ctx, "CREATE TABLE readings (id serial, sensor text, value float8)"))

	err := freshet.Append(ctx, db, "readings", []Reading{{"boiler", 83.9}, {"pump", 61.5}})
	fmt.Println(err, must(freshet.QueryRow[int](ctx, db, "SELECT id FROM readings WHERE sensor = 'pump'")))
	// Output: <nil> 2
}

func ExampleSubscribe() {
	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{}))
	defer db.Close()
	must(db.Exec(ctx, "CREATE TABLE readings (sensor text, value float8); INSERT INTO readings VALUES ('boiler', 83.9)"))

	var applied int64
	followOneEpoch := func() {
		for epoch, err := range freshet.Subscribe[Reading](ctx, db, "readings", freshet.SubscribeOptions{After: applied}) {
			for _, change := range must(epoch, err).Changes {
				fmt.Println(epoch.Snapshot, change.Diff, change.Row)
			}
			applied = epoch.Time
			break
		}
	}
	followOneEpoch()
	// Nobody is subscribed now, and the next subscription resumes with this change.
	must(db.Exec(ctx, "UPDATE readings SET value = 90"))
	followOneEpoch()
	// Output:
	// true 1 {boiler 83.9}
	// false -1 {boiler 83.9}
	// false 1 {boiler 90}
}

func ExampleFunction() {
	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{Functions: map[string]freshet.Function{"words": {Func: strings.Fields}}}))
	defer db.Close()
	must(db.Exec(ctx, `
		CREATE TABLE notes (body text);
		CREATE MATERIALIZED VIEW counts AS SELECT word, count(*) FROM notes, unnest(words(body)) AS word GROUP BY word;
		INSERT INTO notes VALUES ('to be or not to be')`))

	fmt.Println(must(freshet.QueryRow[int](ctx, db, "SELECT count FROM counts WHERE word = 'be'")))
	// Output: 2
}

func ExampleNewSource() {
	upstream := []Reading{{"boiler", 83.9}, {"pump", 61.5}}
	source := freshet.NewSource(func(ctx context.Context, feed *freshet.Feed[Reading]) error {
		read, _ := strconv.Atoi(feed.Position())
		var changes []freshet.Change[Reading]
		for _, reading := range upstream[read:] {
			changes = append(changes, freshet.Change[Reading]{Row: reading, Diff: 1})
		}
		return feed.Commit(ctx, strconv.Itoa(len(upstream)), changes)
	})

	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{Sources: map[string]freshet.Source{"plant": source}}))
	defer db.Close()
	must(db.Exec(ctx, "CREATE SOURCE readings FROM plant"))
	fmt.Println(must(freshet.QueryRow[float64](ctx, db, "SELECT max(value) FROM readings")))
	// Output: 83.9
}

func ExampleNewSink() {
	sink := freshet.NewSink(func(_ context.Context, sink freshet.Definition, epoch freshet.Epoch[Reading]) error {
		for _, change := range epoch.Changes {
			fmt.Println(sink.Address, change.Diff, change.Row)
		}
		return nil
	})

	ctx := context.Background()
	db := must(freshet.Open(ctx, freshet.Options{Sinks: map[string]freshet.Sink{"pager": sink}}))
	defer db.Close()
	must(db.Exec(ctx, `
		CREATE TABLE readings (sensor text, value float8);
		CREATE SINK alerts FROM (SELECT * FROM readings WHERE value > 80) INTO pager 'on-call';
		INSERT INTO readings VALUES ('boiler', 83.9), ('pump', 61.5);
		SYNC`))
	// Output: on-call 1 {boiler 83.9}
}
