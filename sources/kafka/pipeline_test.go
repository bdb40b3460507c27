package kafka

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/internal/testserver"
	"github.com/freshet-db/freshet/sources"
)

func TestAnEndlessTopicIsFetchedOnlyAsFastAsItIsCommitted(t *testing.T) {
	cluster := testserver.NewFakeKafka(t, kfake.SyntheticFetch(kfake.SyntheticBatch{RecordBytes: 4096}))
	cluster.CreateTopic(t, "endless", 1)
	var fetches atomic.Int64
	cluster.Fake.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fetches.Add(1)
		return nil, nil, false
	})
	c, err := configure(sources.Definition{Address: cluster.Address, Format: "bytes", Columns: sourcetest.Columns("data bytea"), Options: sourcetest.Options("topic=endless")})
	if err != nil {
		t.Fatal(err)
	}
	client := kafka.NewClient(c.Config)
	defer client.Close()
	topic, err := client.Topic(t.Context(), c.Topic)
	if err != nil {
		t.Fatal(err)
	}
	p := c.startPipeline(t.Context(), topic, []int64{0}, nil)
	defer p.stop()
	if !sourcetest.Eventually(func() bool { return len(p.chunks) == waitingChunks }) {
		t.Fatal("the pipeline does not fill")
	}
	time.Sleep(200 * time.Millisecond)
	// The chunks that wait, an answer that is being decoded, one that waits, and one for rounding.
	const most = waitingChunks*chunkBytes/(fetchBytes-1<<20) + 3
	held := fetches.Load()
	if held > most {
		t.Fatalf("%d fetches were made with nothing committed", held)
	}
	for next := int64(0); fetches.Load() < held+2; {
		chunk := <-p.chunks
		if next += int64(chunk.rows.Len()); chunk.next != next {
			t.Fatalf("a chunk ends at offset %d, after %d rows", chunk.next, next)
		}
	}
}
