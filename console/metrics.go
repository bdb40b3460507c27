package console

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
)

// metric is a number that is computed over a group of a system table's rows. It is
// a counter if its name ends in _total, and has no sample where it is NULL.
type metric struct{ name, value, help string }

// metricGroup is one query: the rows of a table, grouped by labels that are given as "column" or "column AS label".
type metricGroup struct {
	table   string
	labels  []string
	metrics []metric
}

var metricGroups = []metricGroup{
	{"sources", []string{"name AS source", "kind", "status"}, []metric{{"source_status", "1", "1 for the present status of a source."}}},
	{"sources", []string{"name AS source"}, []metric{
		{"source_rows_read_total", "sum(rows_read)", "Rows that a source has ever inserted."},
		{"source_rows_rejected", "sum(rows_rejected)", "A source's records that are now in freshet.source_errors."},
		{"source_rows_late_total", "sum(rows_late)", "Rows that a source has rejected for their time."},
		{"source_lag_seconds", "extract(epoch FROM max(lag))", "How far a source is behind its upstream."},
		{"source_last_commit_timestamp_seconds", "extract(epoch FROM max(last_commit_at))", "When a source last committed."},
	}},
	{"sinks", []string{"name AS sink", "kind", "status"}, []metric{{"sink_status", "1", "1 for the present status of a sink."}}},
	{"sinks", []string{"name AS sink"}, []metric{
		{"sink_rows_written_total", "sum(rows_written)", "Changes that a sink has delivered."},
		{"sink_lag_seconds", "extract(epoch FROM max(lag))", "How far a sink is behind its relation."},
	}},
	{"views", []string{"name AS view", "status"}, []metric{{"view_status", "1", "1 for the present status of a view."}}},
	{"views", []string{"name AS view"}, []metric{
		{"view_rows", "max(rows)", "The rows that a view has."},
		{"view_last_change_timestamp_seconds", "extract(epoch FROM max(last_change_at))", "When a view last changed."},
		{"view_memory_bytes", "sum(memory_bytes)", "The memory that a view's state takes."},
		{"view_disk_bytes", "sum(disk_bytes)", "The disk that a view's state takes."},
	}},
	{"operators", []string{"view AS object", "kind"}, []metric{
		{"operator_rows_in_total", "sum(rows_in)", "Changes that an object's operators of one kind have taken."},
		{"operator_rows_out_total", "sum(rows_out)", "Changes that an object's operators of one kind have given."},
		{"operator_busy_seconds_total", "extract(epoch FROM sum(busy))", "The time that an object's operators of one kind have worked."},
		{"operator_state_rows", "sum(state_rows)", "The rows of state of an object's operators of one kind."},
		{"operator_memory_bytes", "sum(memory_bytes)", "The memory of an object's operators of one kind."},
	}},
	{"functions", []string{"name AS function", "status"}, []metric{{"function_status", "1", "1 for the present status of an HTTP function."}}},
	{"functions", []string{"name AS function"}, []metric{
		{"function_calls_pending", "sum(pending)", "Calls that rows are waiting for."},
		{"function_calls_failed", "sum(failed)", "Calls that are now listed as failed."},
		{"function_requests_total", "sum(requests)", "Requests sent to a function's service."},
		{"function_calls_total", "sum(calls)", "Calls sent to a function's service."},
		{"function_retries_total", "sum(retries)", "Retries of a function's service."},
		{"function_tokens_total", "sum(tokens)", "Tokens that a function's service has counted."},
	}},
	{"subscriptions", nil, []metric{
		{"subscriptions", "count(*)", "Open subscriptions."},
		{"subscription_max_lag_seconds", "coalesce(extract(epoch FROM max(lag)), 0)", "How far the slowest subscriber is behind."},
	}},
	{"process", nil, []metric{
		{"process_goroutines", "max(goroutines)", "The server's goroutines."},
		{"process_heap_bytes", "max(heap_bytes)", "The heap that the last collection left."},
	}},
}

// samples is a prometheus.Collector of metrics that have been read already.
type samples []prometheus.Metric

func (samples) Describe(chan<- *prometheus.Desc) {}

func (s samples) Collect(out chan<- prometheus.Metric) {
	for _, sample := range s {
		out <- sample
	}
}

// metrics answers GET /metrics. It reads the system tables, so a role sees the same here as there.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request, session *engine.Session) {
	var all samples
	for _, group := range metricGroups {
		read, err := group.read(r.Context(), session)
		if err != nil {
			failure := s.explain(r.Context(), err, "")
			sendJSON(w, statusOf(failure.Code), failure)
			return
		}
		all = append(all, read...)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(all, s.requests.answered, s.requests.duration, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "freshet"}))
	setWriteDeadline(w, time.Now().Add(writeTimeout))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func (g metricGroup) read(ctx context.Context, session *engine.Session) (read samples, err error) {
	var columns, labels, values []string
	for _, label := range g.labels {
		words := strings.Fields(label)
		columns, labels = append(columns, words[0]), append(labels, words[len(words)-1])
	}
	for _, m := range g.metrics {
		values = append(values, "("+m.value+")::float8")
	}
	sql := "SELECT " + strings.Join(append(values, columns...), ", ") + " FROM freshet." + g.table
	if len(columns) > 0 {
		sql += " GROUP BY " + strings.Join(columns, ", ")
	}
	err = ask(ctx, session, sql, func(b *batch.Batch) {
		for i, m := range g.metrics {
			description, kind := prometheus.NewDesc("freshet_"+m.name, m.help, labels, nil), prometheus.GaugeValue
			if strings.HasSuffix(m.name, "_total") {
				kind = prometheus.CounterValue
			}
			for row, copies := range b.Diffs {
				if copies == 0 || b.Columns[i].IsNull(row) {
					continue
				}
				texts := make([]string, len(labels))
				for j := range texts {
					if label := &b.Columns[len(g.metrics)+j]; !label.IsNull(row) {
						texts[j] = string(label.Bytes(row))
					}
				}
				read = append(read, prometheus.MustNewConstMetric(description, kind, b.Columns[i].Floats()[row], texts...))
			}
		}
	})
	return read, err
}
