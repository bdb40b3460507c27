package kafka

import (
	"errors"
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

func TestAReadOnAClosedConnectionIsRetriedOnce(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	var closings atomic.Int32
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if request.Key() == kmsg.ApiVersions.Int16() || closings.Add(-1) < 0 {
			return nil, nil, false
		}
		return nil, errors.New("closed"), true
	})
	client := NewClient(Config{seeds: cluster.ListenAddrs()})
	t.Cleanup(client.Close)
	for _, times := range []int32{1, 2} {
		for name, read := range map[string]func(Topic) error{
			"fetch":   func(topic Topic) error { _, err := client.Fetch(t.Context(), topic, []Cursor{{}}, 1); return err },
			"offsets": func(topic Topic) error { _, err := client.Ends(t.Context(), topic); return err },
		} {
			topic, err := client.Topic(t.Context(), "t")
			if err != nil {
				t.Fatal(err)
			}
			closings.Store(times)
			if err := read(topic); (err == nil) != (times == 1) {
				t.Errorf("%s, closed %d times: %v", name, times, err)
			}
		}
	}
}
