package cdc

import (
	"context"
	"sync"
)

// queueBytes is how far reading may run ahead of applying. Beyond it the upstream has to wait.
const queueBytes = 2 << 20

// queue passes messages from one goroutine to another, many at a time.
type queue struct {
	// ready receives when there may be messages, and room when some were taken.
	ready, room chan struct{}

	mutex    sync.Mutex
	messages [][]byte
	bytes    int
}

func newQueue() *queue { return &queue{ready: make(chan struct{}, 1), room: make(chan struct{}, 1)} }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// fill adds what receive returns, until that fails.
func (q *queue) fill(ctx context.Context, receive func() ([]byte, error)) error {
	for {
		message, err := receive()
		if err != nil {
			return err
		}
		q.mutex.Lock()
		q.messages, q.bytes = append(q.messages, message), q.bytes+len(message)
		q.mutex.Unlock()
		for signal(q.ready); q.full(); {
			select {
			case <-q.room:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (q *queue) full() bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.bytes >= queueBytes
}

func (q *queue) take() [][]byte {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	taken := q.messages
	q.messages, q.bytes = nil, 0
	signal(q.room)
	return taken
}
