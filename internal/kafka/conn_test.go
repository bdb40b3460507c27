package kafka

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestALoginIsRenewedBeforeItLapses(t *testing.T) {
	for lifetime, want := range map[string]int32{"200": 2, "3600000": 1} {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "u", "p"),
			kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": lifetime}))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(cluster.Close)
		var logins atomic.Int32
		cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			logins.Add(1)
			return nil, nil, false
		})
		client := NewClient(Config{seeds: cluster.ListenAddrs(), login: plain.Mechanism{Username: "u", Password: "p"}})
		t.Cleanup(client.Close)
		for _, pause := range []time.Duration{0, 250 * time.Millisecond} {
			time.Sleep(pause)
			if _, err := client.Topic(t.Context(), "t"); err != nil {
				t.Fatal(err)
			}
		}
		if got := logins.Load(); got != want {
			t.Errorf("with a lifetime of %s ms: %d logins, want %d", lifetime, got, want)
		}
	}
}
