package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/testserver"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// TestAgainstPostgres shares one server among all comparisons with it.
func TestAgainstPostgres(t *testing.T) {
	url := testserver.Postgres(t)
	typeNames := createTypes(t, url)
	for name, compare := range map[string]func(*oracle){
		"functions":       compareFunctions,
		"paths":           comparePaths,
		"random patterns": compareRandomPatterns,
		"sets":            compareSets,
		"aggregates":      compareAggregates,
		"patterns":        comparePatterns,
		"dates":           compareDateTemplates,
		"numbers":         compareNumberTemplates,
		"formats":         compareFormats,
		"degrees":         compareDegrees,
		"casts":           compareCasts,
		"resolution":      compareResolution,
		"forms":           compareForms,
		"zones":           compareZones,
		"random":          compareRandomValues,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, err := pgconn.Connect(t.Context(), url+"&log_min_messages=fatal&plan_cache_mode=force_generic_plan")
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close(context.Background())
			o := &oracle{T: t, conn: conn, typeNames: typeNames}
			o.setZone("America/New_York")
			compare(o)
			if o.compared == 0 {
				t.Error("nothing was compared")
			}
			t.Logf("%d answers compared, %d known differences", o.compared, o.excused)
		})
	}
}

// createTypes returns the names, as Freshet has them, of the object ids that are not built in.
func createTypes(t *testing.T, url string) map[string]string {
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	results, err := conn.Exec(t.Context(), createTestTypes+`;
		SELECT oid, replace(format_type(oid, NULL), 'pair', 'record') FROM pg_type WHERE typname ~ '^_?(mood|pair|record)$'`).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]string{}
	for _, row := range results[len(results)-1].Rows {
		names[string(row[0])] = string(row[1])
	}
	return names
}

// oracle is a test with a session on PostgreSQL.
type oracle struct {
	*testing.T
	conn      *pgconn.PgConn
	zone      *time.Location
	typeNames map[string]string
	// sets says that a query may give any number of rows.
	sets              bool
	compared, excused int
}

func (o *oracle) setZone(name string) {
	o.zone = mustLoadZone(o, name)
	if _, err := o.conn.Exec(o.Context(), fmt.Sprintf("SET TimeZone = '%s'", name)).ReadAll(); err != nil {
		o.Fatal(err)
	}
}

func (o *oracle) outcomeOf(err error) outcome {
	var known *pgconn.PgError
	if !errors.As(err, &known) {
		o.Fatal(err)
	}
	return outcome{code: sqlerr.Code(known.Code), message: known.Message}
}

// pipeline sends n requests, each in its own transaction, in few round trips.
// A request that only prepares gives the name of its result's type.
func (o *oracle) pipeline(n int, send func(p *pgconn.Pipeline, i int)) []outcome {
	const chunk = 200
	outcomes := make([]outcome, n)
	p := o.conn.StartPipeline(context.Background())
	defer p.Close()
	for start := 0; start < n; start += chunk {
		for i := start; i < min(start+chunk, n); i++ {
			send(p, i)
			p.SendPipelineSync()
		}
		if err := p.Flush(); err != nil {
			o.Fatal(err)
		}
		for i := start; i < min(start+chunk, n); {
			result, err := p.GetResults()
			switch result := result.(type) {
			case *pgconn.PipelineSync:
				i++
			case *pgconn.StatementDescription:
				t, _ := types.ByOID(result.Fields[0].DataTypeOID)
				outcomes[i].value = cmp.Or(o.typeNames[fmt.Sprint(result.Fields[0].DataTypeOID)], t.String())
			case *pgconn.ResultReader:
				read := result.Read()
				for _, row := range read.Rows {
					if outcomes[i].value += string(row[0]); row[0] == nil {
						outcomes[i].value += null
					}
					if o.sets {
						outcomes[i].value += endOfValue
					}
				}
				err = read.Err
			}
			if err != nil {
				outcomes[i] = o.outcomeOf(err)
			}
		}
	}
	return outcomes
}

func (o *oracle) kindsOf(expressions []string) []outcome {
	return o.pipeline(len(expressions), func(p *pgconn.Pipeline, i int) { p.SendPrepare("", "SELECT "+expressions[i], nil) })
}

// ask evaluates an expression for each row of parameters, in the given formats.
func (o *oracle) ask(expression string, rows [][]string, parameterFormat, resultFormat int16) []outcome {
	return o.pipeline(len(rows)+1, func(p *pgconn.Pipeline, i int) {
		if i == 0 {
			p.SendPrepare("", "SELECT "+expression, nil)
			return
		}
		values := make([][]byte, len(rows[i-1]))
		for j, value := range rows[i-1] {
			if value != null {
				values[j] = []byte(value)
			}
		}
		p.SendQueryPrepared("", values, []int16{parameterFormat}, []int16{resultFormat})
	})[1:]
}

// expect reports the first few rows whose outcomes differ without a known reason.
func (o *oracle) expect(expression string, rows [][]string, got, want []outcome) {
	o.Helper()
	reported := 0
	for i, row := range rows {
		o.compared++
		d := difference{expression, row, got[i], want[i]}
		switch {
		case got[i] == want[i]:
		case d.isKnown():
			o.excused++
		case reported < 4:
			reported++
			o.Errorf("%s on %.60q in %s:\n got %.150q\nwant %.150q", expression, row, o.zone, got[i], want[i])
		}
	}
}

// compareCall checks f in one batch, and again row by row for its dense loop.
func (o *oracle) compareCall(expression string, f *Function, args []types.Type, result types.Type, rows [][]string) {
	o.Helper()
	got := evaluate(o, f, args, result, rows, o.zone)
	o.expect(expression, rows, got, o.ask(expression, rows, 0, 0))
	for i, row := range rows {
		if alone := evaluate(o, f, args, result, rows[i:i+1], o.zone)[0]; alone != got[i] {
			o.Errorf("%s on %q: %q alone, but %q in a batch", expression, row, alone, got[i])
		}
	}
}
