package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The refusals of a broker that callers tell apart.
const (
	ErrNoTopic    = kafkago.UnknownTopicOrPartition
	ErrOutOfRange = kafkago.OffsetOutOfRange
)

const fencedHint = "Another copy of this database is writing to the topic, or the transaction outlasted transaction_timeout."

var hints = map[kafkago.Error]string{
	kafkago.UnknownTopicOrPartition:            "Check the option topic, or create the topic.",
	kafkago.TopicAuthorizationFailed:           "A source needs Read on its topic. A sink needs Read and Write on its topic and its progress topic, and Create if they are missing.",
	kafkago.TransactionalIDAuthorizationFailed: "Allow Write on the transactional ids that begin with freshet-.",
	kafkago.MessageSizeTooLarge:                "Raise the topic's max.message.bytes.",
	kafkago.InvalidTransactionTimeout:          "Set transaction_timeout to no more than the brokers' transaction.max.timeout.ms.",
	kafkago.InvalidRecord:                      "A compacted topic needs keys: use ENVELOPE UPSERT, or set the option key.",
	kafkago.ProducerFenced:                     fencedHint,
	kafkago.InvalidProducerEpoch:               fencedHint,
}

// refusal is a broker's error code, which is also a sqlerr.Error.
type refusal struct {
	code  kafkago.Error
	shown *sqlerr.Error
}

func (r refusal) Error() string   { return r.shown.Error() }
func (r refusal) Unwrap() []error { return []error{r.shown, r.code} }

// codeError returns nil for the code 0. about, which may be empty, says what was refused or why.
func codeError(number int16, about string) error {
	if number == 0 {
		return nil
	}
	code, state := kafkago.Error(number), sqlerr.IOError
	message := fmt.Sprintf("Kafka answers %q (error %d)", strings.ToLower(code.Title()), number)
	switch {
	case code == ErrNoTopic:
		state = sqlerr.UndefinedObject
	case strings.Contains(code.Title(), "Authorization"):
		state = sqlerr.InsufficientPrivilege
	}
	if about != "" {
		message += ": " + about
	}
	return refusal{code, sqlerr.New(state, "%s", message).WithHint("%s", hints[code])}
}

func partitionError(code int16, topic string, partition int32) error {
	if code == 0 {
		return nil
	}
	return codeError(code, fmt.Sprintf("topic %q, partition %d", topic, partition))
}

// IsBrief reports whether a broker has refused in a way that ends once leaders and coordinators have settled.
func IsBrief(err error) bool {
	code, refused := errors.AsType[kafkago.Error](err)
	return refused && (code.Temporary() || code == kafkago.ConcurrentTransactions || code == kafkago.ReplicaNotAvailable)
}

// Persist calls try again for as long as its error IsBrief, within limits.
func Persist(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(brokerTimeout)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		if err := try(); !IsBrief(err) || time.Now().After(deadline) {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
