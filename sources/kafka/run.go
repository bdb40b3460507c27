package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sources"
)

// source is one run.
type source struct {
	config
	settings sources.Settings
	host     sources.Host
	client   *kafka.Client
	mirror   *mirror
	// resync lasts until the fresh snapshot is committed.
	resync bool
	// caughtUp ends the look that is under way, and is nil if none is.
	caughtUp func()
	loaded   bool
}

// errAgain asks for a new session at once.
var errAgain = errors.New("the topic's partitions have changed")

// Run implements sources.Connector.
func (Connector) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
	c, err := configure(def)
	if err != nil {
		return err
	}
	s := &source{config: c, settings: settings, host: host, client: kafka.NewClient(c.Config), resync: settings.Resync}
	defer s.client.Close()
	s.mirror = s.startMirror(ctx)
	defer s.mirror.stop()
	return sources.Retry(ctx, settings.Static, []sources.Host{host}, func(a *sources.Attempt) error {
		// Leaders move in a healthy cluster too, which is no stall.
		const mostInARow, pause = 5, 50 * time.Millisecond
		s.caughtUp = a.CaughtUp
		for failures, failedAt := 0, time.Now(); ; {
			err := s.session(ctx, a)
			if errors.Is(err, errAgain) {
				continue
			}
			if time.Since(failedAt) > time.Second {
				failures = 0
			}
			if failures, failedAt = failures+1, time.Now(); failures > mostInARow || !kafka.IsBrief(err) && !errors.Is(err, kafka.ErrOutOfRange) {
				s.client.Close()
				return err
			}
			time.Sleep(time.Duration(failures-1) * pause)
		}
	})
}

// session reads a topic for as long as its partitions and their leaders stay the same.
type session struct {
	epoch
	topic kafka.Topic
	// at has the offsets after all that was added to the epoch.
	at position
	// stableEnds are how far the partitions are known to be readable, and targets where the look ends.
	stableEnds, targets []int64
}

// session starts from what is committed, so whatever an earlier one had read ahead is read again.
func (s *source) session(ctx context.Context, a *sources.Attempt) error {
	committed, err := loadPosition(s.host)
	if err != nil {
		return err
	}
	n := &session{epoch: epoch{source: s}}
	defer n.abort()
	var losses []loss
	if n.topic, err = s.client.Topic(ctx, s.Topic); err == nil {
		n.at, losses, err = s.place(ctx, n.topic, committed)
	} else if errors.Is(err, kafka.ErrNoTopic) && committed.Offsets == nil {
		return s.awaitTopic()
	}
	if err == nil && s.caughtUp != nil {
		n.targets, err = s.client.StableEnds(ctx, n.topic)
	}
	if err != nil {
		return sources.Passing(err)
	}
	if err := n.begin(committed, losses); err != nil {
		return err
	}
	unused := s.host.Unused()
	if s.loaded {
		unused = nil
	}
	p := s.startPipeline(ctx, n.topic, n.at.Offsets, unused)
	defer p.stop()
	return n.follow(p, a, unused != nil)
}

// awaitTopic stalls a source whose topic has never existed. There is nothing to load, so reads need not wait.
func (s *source) awaitTopic() error {
	if s.caughtUp != nil && !s.settings.Static {
		s.caughtUp()
		s.caughtUp, s.loaded = nil, true
	}
	return sources.Passing(noTopic(s.Topic))
}

// begin commits a new place, with a record of what it passes over. A RESYNC is one epoch from there to its targets.
func (n *session) begin(committed position, losses []loss) (err error) {
	n.stableEnds = make([]int64, len(n.at.Offsets))
	copy(n.stableEnds, n.targets)
	if n.partitions = len(n.at.Offsets); n.lacksEventKey() {
		if n.history, err = loadHistory(n.host, n.resync); err != nil {
			return err
		}
	}
	if n.edits() || n.resync {
		n.editor = sources.NewEditor(n.def, n.host)
	}
	switch {
	case n.resync:
		n.open()
		n.editor.Clear()
		return n.change.WithdrawRejections()
	case len(losses) > 0 && !n.skipsLost:
		return losses[0].stopError(n.def.Name)
	case len(losses) == 0 && n.at.TopicID == committed.TopicID && slices.Equal(n.at.Offsets, committed.Offsets):
		n.mirror.note(n.at.Offsets)
		return nil
	}
	n.open()
	for _, l := range losses {
		n.change.Reject(n.rejection(l.partition, l.offset, l.reason, ""), 1)
	}
	return n.save()
}

func (n *session) save() error {
	behind := make([]bool, len(n.at.Offsets))
	for partition, offset := range n.at.Offsets {
		behind[partition] = offset < n.stableEnds[partition] || n.caughtUp != nil && offset < n.targets[partition]
	}
	n.open()
	sources.TimingOf(n.change).InPartitions(behind)
	if err := n.commit(n.at); err != nil {
		return err
	}
	if n.resync = false; !n.edits() {
		n.editor = nil
	}
	n.mirror.note(n.at.Offsets)
	return nil
}

// follow commits chunks as they come. lean says that the pipeline leaves columns out, which it may do only during the first look.
func (n *session) follow(p *pipeline, a *sources.Attempt, lean bool) error {
	poll, overdue := time.NewTicker(n.poll), time.NewTimer(n.settings.CommitInterval)
	defer poll.Stop()
	for connected := false; ; {
		looked := n.caughtUp != nil && kafka.Reached(n.at.Offsets, n.targets)
		drained := len(p.chunks) == 0 && kafka.Reached(n.at.Offsets, n.stableEnds)
		if n.change != nil && (looked || !n.resync && (drained || n.due())) {
			if err := n.save(); err != nil {
				return err
			}
		}
		// Brokers that answer are not enough: what they hold may need a schema registry that does not.
		if !connected && (looked || n.bytes > 0) {
			connected = true
			a.Connected()
		}
		if looked {
			n.caughtUp()
			if n.caughtUp, n.loaded = nil, true; n.settings.Static {
				return nil
			} else if lean {
				return errAgain
			}
		}
		if overdue.Stop(); n.change != nil && !n.resync {
			overdue.Reset(n.settings.CommitInterval - time.Since(n.began))
		}
		if err := n.await(p, poll.C, overdue.C); err != nil {
			return err
		}
	}
}

// await handles the next thing that happens.
func (n *session) await(p *pipeline, poll, overdue <-chan time.Time) (err error) {
	// A new look waits for the last, whose targets would otherwise keep moving away.
	var wake <-chan struct{}
	if n.caughtUp == nil {
		wake = n.host.Wake()
	}
	select {
	case c := <-p.chunks:
		defer p.spare.Put(c)
		n.at.Offsets[c.partition], n.stableEnds[c.partition] = c.next, c.stableEnd
		return n.add(c)
	case <-overdue:
	case <-poll:
		err = n.checkTopic(p.ctx)
	case <-wake:
		n.caughtUp = n.host.Looking()
		if err = n.checkTopic(p.ctx); err == nil {
			n.targets, err = n.client.StableEnds(p.ctx, n.topic)
		}
	case <-p.ctx.Done():
	}
	return sources.Passing(cmp.Or(context.Cause(p.ctx), err))
}

func (n *session) checkTopic(ctx context.Context) error {
	now, err := n.client.Topic(ctx, n.Topic)
	if err == nil && (now.Replaces(n.topic.ID) || !slices.Equal(now.Leaders, n.topic.Leaders)) {
		return errAgain
	}
	return err
}
