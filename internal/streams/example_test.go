package streams

import (
	"strings"
	"syscall"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestThePaymentsExample(t *testing.T) {
	t.Parallel()
	const example, balances = "../../examples/payments/", "SELECT * FROM balances ORDER BY 1"
	postgres, kafka, data := logicalPostgres(t), testserver.NewFakeKafka(t), t.TempDir()
	shop := Database(postgres.URL).Connect(t)
	shop.Query(Read(t, example+"shop.sql"))
	kafka.CreateTopic(t, "payments", 1)
	kafka.Kcat(t, "", "-P", "-t", "payments", "-l", example+"payments.jsonl")
	job := func(flags ...string) *Process {
		return Freshet(t, "", append([]string{"run", example + "balances.sql", "--set", "shop=" + postgres.URL, "--set", "brokers=" + kafka.Address}, flags...)...)
	}
	job().Exits(0)
	shop.Expect(balances, "1|acme|0.00", "2|globex|30.50", "3|acme|15.00")

	live := job("--mode", "streaming", "--data", data)
	becomes := func(rows ...string) {
		t.Helper()
		want := strings.Join(rows, "\n")
		Eventually(func() bool { return shop.Query(balances) == want })
		Equal(t, "the balances, after "+live.Stderr.String(), shop.Query(balances), want)
	}
	shop.Query("UPDATE orders SET total = 90 WHERE id = 2; DELETE FROM orders WHERE id = 3")
	kafka.Produce(t, "payments", `{"id": "p3", "order_id": 2, "amount": 50.00}`, `{"id": "p4", "order_id": 4, "amount": 5}`)
	becomes("1|acme|0.00", "2|globex|40.00")

	live.Kill()
	shop.Query("INSERT INTO orders VALUES (4, 'initech', 12)")
	kafka.Produce(t, "payments", `{"id": "p2", "order_id": 1, "amount": 2.00}`)
	live = job("--mode", "streaming", "--data", data)
	last := []string{"1|acme|18.00", "2|globex|40.00", "4|initech|7.00"}
	becomes(last...)
	live.Signal(syscall.SIGINT).Exits(0)
	job().Exits(0)
	shop.Expect(balances, last...)

	drop := Command("", Binary, "run", "-", "--data", data)
	drop.Stdin = strings.NewReader("DROP SOURCE orders CASCADE")
	Start(t, drop).Exits(0)
	shop.Expect("SELECT (SELECT count(*) FROM pg_replication_slots), (SELECT count(*) FROM pg_publication)", "0|0")
}
