package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// subscriber keeps a replica of totals with SUBSCRIBE … AFTER. It often goes back, to read what is retained again. It also moves the clock.
type subscriber struct {
	random  *rand.Rand
	replica replica
}

func (b *subscriber) act(s *session) {
	s.seconds.Add(int64(b.random.IntN(4)))
	b.catchUp(s)
	time.Sleep(time.Duration(b.random.IntN(8000)) * time.Microsecond)
}

func (b *subscriber) check(s *session) {
	b.replica = slices.Clip(b.replica[:max(len(b.replica)-b.random.IntN(40), min(len(b.replica), 1))])
	if b.catchUp(s) {
		s.expect("TABLE totals", b.replica.sum().rows())
		s.counts.add(resumptionsChecked, 1)
	}
}

func (b *subscriber) catchUp(s *session) bool {
	after := ""
	if len(b.replica) > 0 {
		after = fmt.Sprint("AFTER ", b.replica.time())
	}
	rows, ok := s.read("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE totals WITH (progress = true) " + after + "; FETCH ALL c WITH (timeout = '0s')")
	if _, _ = s.try("ROLLBACK"); !ok {
		return false
	}
	var epochs []epoch
	whole := 0
	for _, row := range rows {
		fields := strings.SplitN(row, "|", 4)
		time, _ := strconv.ParseInt(fields[0], 10, 64)
		if diff, _ := strconv.Atoi(fields[2]); fields[1] != "t" {
			epochs = appendChange(epochs, time, fields[3], diff)
		} else {
			whole = len(epochs)
		}
	}
	s.destinations.mutex.Lock()
	defer s.destinations.mutex.Unlock()
	if err := b.replica.extend(s.destinations.historyOf(totals.name), epochs[:whole]); err != nil {
		s.fail(fmt.Errorf("the subscription %s: %w", after, err))
	}
	return true
}
