package testserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka is a cluster of three kfake brokers in this process, or the one that FRESHET_TEST_KAFKA names.
type Kafka struct {
	// Address lists the brokers.
	Address string
	// Fake is nil for a real cluster. Resume replaces it.
	Fake *kfake.Cluster

	options []kfake.Opt
	mutex   sync.Mutex
	// doors keep the brokers' ports across a restart.
	doors []*kafkaDoor
	conns []net.Conn
}

// StartKafka starts three brokers, which keep their data in memory unless an option says otherwise.
func StartKafka(options ...kfake.Opt) (*Kafka, error) {
	k := &Kafka{options: options}
	var addresses []string
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			k.Stop()
			return nil, err
		}
		door := &kafkaDoor{Listener: listener, arrivals: make(chan net.Conn)}
		k.doors, addresses = append(k.doors, door), append(addresses, listener.Addr().String())
		go k.admit(door)
	}
	k.Address = strings.Join(addresses, ",")
	return k, k.start()
}

// NewKafka returns a cluster until the test ends: the one of FRESHET_TEST_KAFKA if that is set, and otherwise a NewFakeKafka.
func NewKafka(tb testing.TB) *Kafka {
	tb.Helper()
	if address := os.Getenv("FRESHET_TEST_KAFKA"); address != "" {
		return &Kafka{Address: address}
	}
	return NewFakeKafka(tb)
}

// NewFakeKafka is StartKafka until the test ends.
func NewFakeKafka(tb testing.TB, options ...kfake.Opt) *Kafka {
	tb.Helper()
	k, err := StartKafka(options...)
	require(tb, err)
	tb.Cleanup(k.Stop)
	return k
}

// kafkaDoor is a port, and kafkaListener one broker's use of it.
type kafkaDoor struct {
	net.Listener
	arrivals chan net.Conn
}

type kafkaListener struct {
	*kafkaDoor
	closed context.Context
	close  func()
}

func (l kafkaListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l kafkaListener) Close() error {
	l.close()
	return nil
}

func (k *Kafka) admit(door *kafkaDoor) {
	for {
		conn, err := door.Accept()
		if err != nil {
			return
		}
		k.mutex.Lock()
		k.conns = append(k.conns, conn)
		k.mutex.Unlock()
		select {
		case door.arrivals <- conn:
		case <-time.After(100 * time.Millisecond):
			conn.Close() // The broker is down.
		}
	}
}

func (k *Kafka) start() (err error) {
	doors := k.doors
	listen := kfake.ListenFn(func(string, string) (net.Listener, error) {
		l := kafkaListener{kafkaDoor: doors[0]}
		l.closed, l.close = context.WithCancel(context.Background())
		doors = doors[1:]
		return l, nil
	})
	k.Fake, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(len(k.doors)), listen}, k.options...)...)
	return err
}

// Cut closes every connection to the brokers. New ones are taken.
func (k *Kafka) Cut() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, conn := range k.conns {
		conn.Close()
	}
	k.conns = nil
}

// Halt stops the brokers until Resume. Their data lasts only under kfake.DataDir.
func (k *Kafka) Halt() {
	k.Fake.Close()
	k.Cut()
}

// Resume starts the brokers again, on the same ports.
func (k *Kafka) Resume(tb testing.TB) {
	tb.Helper()
	require(tb, k.start())
}

// Stop ends the cluster.
func (k *Kafka) Stop() {
	for _, door := range k.doors {
		door.Close()
	}
	if k.Fake != nil {
		k.Halt()
	}
}

// Client returns one of franz-go's until the test ends.
func (k *Kafka) Client(tb testing.TB, options ...kgo.Opt) *kgo.Client {
	tb.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(k.Address, ",")...))...)
	require(tb, err)
	tb.Cleanup(client.Close)
	return client
}

// CreateTopic makes a topic.
func (k *Kafka) CreateTopic(tb testing.TB, name string, partitions int32) {
	tb.Helper()
	if k.Fake != nil {
		require(tb, k.Fake.CreateTopic(name, partitions, nil))
		return
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}}
	answer, err := request.RequestWith(tb.Context(), k.Client(tb))
	require(tb, err)
	require(tb, kerr.ErrorForCode(answer.Topics[0].ErrorCode))
}

// Kcat runs kcat against the cluster with some input, and returns what it prints.
func (k *Kafka) Kcat(tb testing.TB, input string, args ...string) string {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	defer cancel()
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, "kcat", append([]string{"-q", "-b", k.Address}, args...)...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		require(tb, fmt.Errorf("kcat is %w", ErrNotInstalled))
	} else if err != nil {
		tb.Fatalf("kcat %q: %v\n%s", args, err, &complaints)
	}
	return string(output)
}

// Produce has kcat send a message for each line. A line with a tab has a key before it, and with nothing after it is a tombstone.
func (k *Kafka) Produce(tb testing.TB, topic string, lines ...string) {
	tb.Helper()
	k.Kcat(tb, strings.Join(lines, "\n")+"\n", "-P", "-t", topic, "-K", "\t", "-Z")
}

// Consume has kcat read a topic's committed messages, and returns a line for each in one of its formats, such as "%k %s".
func (k *Kafka) Consume(tb testing.TB, topic, format string) []string {
	tb.Helper()
	output := k.Kcat(tb, "", "-C", "-t", topic, "-e", "-Z", "-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10", "-X", "check.crcs=true", "-f", format+"\n")
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
}
