package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/freshet-db/freshet/internal/avro"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Check implements sinks.Checker. It fences nobody.
func (Connector) Check(ctx context.Context, def sinks.Definition, stored []byte, upTo int64) error {
	c, err := configure(def)
	if err != nil {
		return err
	}
	s, err := decodeState(stored)
	if err != nil {
		return err
	}
	client := kafka.NewClient(c.Config)
	defer client.Close()
	return kafka.Persist(ctx, func() error {
		latest, found := s, false
		topic, err := client.Topic(ctx, c.progressTopic)
		if err == nil {
			latest, found, err = s.latest(ctx, client, topic, client.StableEnds)
		}
		switch {
		case latest.Epoch > upTo:
			return sinks.MovedOn("the topic " + c.Topic)
		case err != nil && !errors.Is(err, kafka.ErrNoTopic):
			return err
		case !found && s.Commits > 0:
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the topic %q has lost the sink's progress", c.progressTopic)
		}
		return nil
	})
}

// Log implements sinks.Logger. A topic that has lost its first messages has none.
func (Connector) Log(ctx context.Context, def sinks.Definition) (*sinks.Log, error) {
	c, err := configure(def)
	if err != nil {
		return nil, err
	}
	client := kafka.NewClient(c.Config)
	defer client.Close()
	var starts []int64
	err = kafka.Persist(ctx, func() error {
		topic, err := client.Topic(ctx, c.Topic)
		if err == nil {
			starts, err = client.Starts(ctx, topic)
		}
		return err
	})
	if errors.Is(err, kafka.ErrNoTopic) {
		err = nil
	}
	if err != nil || slices.ContainsFunc(starts, func(offset int64) bool { return offset > 0 }) {
		return nil, err
	}
	options := sinks.Pick(def.Options, slices.Concat(kafka.OptionNames(), avro.OptionNames())...)
	return &sinks.Log{Kind: "kafka", Addresses: []string{def.Address}, Format: def.Format, Envelope: "append", Options: options}, nil
}
