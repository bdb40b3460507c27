package lakehouse

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

const example = "../../examples/lakehouse/"

// job starts one of the example's scripts as its README does.
func (l lake) job(t *testing.T, script, table string, flags ...string) *Process {
	t.Helper()
	flags = append(flags, "--set", "exports="+l.location("exports"), "--set", "table="+l.location(table), "--format", "csv")
	command := Command("", Binary, append([]string{"run", example + script}, flags...)...)
	command.Env = append(command.Env, "AWS_ENDPOINT_URL="+l.store.Endpoint, "AWS_ACCESS_KEY_ID="+l.store.AccessKey, "AWS_SECRET_ACCESS_KEY="+l.store.SecretKey)
	return Start(t, command)
}

// reported adds up the changes that the report has printed.
func reported(report *Process) string {
	records, _ := csv.NewReader(strings.NewReader(report.Stdout.String())).ReadAll() // The last line may be on its way.
	copies := map[string]int{}
	for _, record := range records {
		diff, _ := strconv.Atoi(record[1]) // The header counts for nothing.
		copies[strings.Join(record[2:], " ")] += diff
	}
	var rows []string
	for _, row := range slices.Sorted(maps.Keys(copies)) {
		if copies[row] != 0 {
			rows = append(rows, fmt.Sprintf("%d: %s", copies[row], row))
		}
	}
	return strings.Join(rows, ", ")
}

func TestExampleEndsInOneTableWhetherStaticOrStreaming(t *testing.T) {
	t.Parallel()
	l := bucketLake(t)
	monday, tuesday := Read(t, example+"orders/monday.csv"), Read(t, example+"orders/tuesday.csv")
	l.store.Put("exports/monday.csv", monday)
	l.store.Put("exports/tuesday.csv", tuesday)
	resumed, live := []string{"--data", t.TempDir()}, []string{"--mode", "streaming", "--data", t.TempDir()}
	l.job(t, "clean.sql", "nightly").Exits(0)
	l.job(t, "clean.sql", "resumed", resumed...).Exits(0)
	l.job(t, "clean.sql", "live").Exits(0)
	cleaner, report := l.job(t, "clean.sql", "live", live...), l.job(t, "report.sql", "live", "--mode", "streaming")
	reports := func(want string) {
		t.Helper()
		Eventually(func() bool { return reported(report) == want })
		Equal(t, "the live report, after "+cleaner.Stderr.String()+report.Stderr.String(), reported(report), want)
	}
	reports("1: DE 2 122.50, 1: US 2 1269.99")

	l.store.Put("exports/later/wednesday.csv", "order_id,updated_at,country,amount,status\n1004,2025-03-05,DE,42,refunded\n1006,2025-03-05,fr,7,paid\n")
	l.store.Put("exports/monday.csv", strings.Replace(monday, "80.5", "85.5", 1))
	reports("1: DE 1 85.50, 1: FR 1 7.00, 1: US 2 1269.99")
	cleaner.Kill()
	l.store.Remove("exports/tuesday.csv")
	cleaner = l.job(t, "clean.sql", "live", live...)
	const lastReport = "1: DE 1 85.50, 1: FR 1 7.00, 1: US 1 1250.00"
	reports(lastReport)
	cleaner.Signal(syscall.SIGINT).Exits(0)
	report.Signal(syscall.SIGINT).Exits(0)

	l.job(t, "clean.sql", "nightly").Exits(0)
	l.job(t, "clean.sql", "resumed", resumed...).Exits(0)
	l.job(t, "clean.sql", "resumed", resumed...).Exits(0)
	Equal(t, "the nightly report", reported(l.job(t, "report.sql", "nightly").Exits(0)), lastReport)
	for _, table := range []string{"nightly", "resumed", "live"} {
		Equal(t, table, l.run(t, `for row in table(%q).to_pyarrow_table().sort_by("order_id").to_pylist(): print(*row.values())`, l.location(table)),
			`1001 2025-03-03 09:15:00+00:00 US 1250.00 paid
1002 2025-03-03 11:40:00+00:00 DE 85.50 paid
1003 2025-03-03 16:05:00+00:00 US 19.99 open
1004 2025-03-05 00:00:00+00:00 DE 42.00 refunded
1006 2025-03-05 00:00:00+00:00 FR 7.00 paid`)
	}
	// A static run is one commit, or none if it resumes and nothing has changed.
	Equal(t, "versions", l.run(t, "print(table(%q).version(), table(%q).version())", l.location("nightly"), l.location("resumed")), "1 1")
}
