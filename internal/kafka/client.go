package kafka

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"syscall"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Client has connections to the brokers of a cluster. It is for one goroutine.
type Client struct {
	config Config
	conns  map[string]*conn
}

// NewClient connects to nothing yet.
func NewClient(config Config) *Client { return &Client{config: config, conns: map[string]*conn{}} }

// Close closes the connections. Later requests make new ones.
func (c *Client) Close() {
	for address := range c.conns {
		c.drop(address)
	}
}

func (c *Client) drop(address string) {
	if open := c.conns[address]; open != nil {
		open.Close()
		delete(c.conns, address)
	}
}

// with lends use a connection, which is dropped if anything but the broker's refusal comes of it.
func (c *Client) with(ctx context.Context, address string, use func(*conn) error) (err error) {
	open := c.conns[address]
	if open == nil || open.isStale() {
		c.drop(address)
		open, err = dial(ctx, &c.config, address)
	}
	if err == nil {
		c.conns[address] = open
		err = use(open)
	}
	if ctx.Err() != nil {
		c.drop(address)
		return ctx.Err()
	}
	if err == nil || errors.As(err, new(*sqlerr.Error)) {
		return err
	}
	c.drop(address)
	return sqlerr.New(sqlerr.ConnectionFailure, "cannot talk to the Kafka broker %s: %v", address, err).
		WithHint("Check that it is running and can be reached by that name, and whether it needs tls or sasl_username.")
}

// read is with for a request that changes nothing. If the broker has closed a
// connection that was kept from an earlier request, it is made once more on a new one.
func (c *Client) read(ctx context.Context, address string, use func(*conn) error) error {
	kept, closed := c.conns[address], false
	err := c.with(ctx, address, func(open *conn) error {
		err := use(open)
		closed = open == kept && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE))
		return err
	})
	if closed && ctx.Err() == nil {
		return c.with(ctx, address, use)
	}
	return err
}

// withAny is read for the first broker that answers.
func (c *Client) withAny(ctx context.Context, use func(*conn) error) (err error) {
	for _, address := range slices.Concat(slices.Collect(maps.Keys(c.conns)), c.config.seeds) {
		if err = c.read(ctx, address, use); err == nil || sqlerr.From(err).Code != sqlerr.ConnectionFailure {
			break
		}
	}
	return err
}

// ask sends one of kafka-go's messages to a broker.
func ask[Response protocol.Message](ctx context.Context, c *Client, address string, request protocol.Message) (response Response, err error) {
	err = c.with(ctx, address, func(open *conn) (err error) {
		response, err = call[Response](ctx, open, request)
		return err
	})
	return response, err
}

// The kinds of coordinator.
const (
	ofGroup       int8 = 0
	ofTransaction int8 = 1
)

func (c *Client) coordinator(ctx context.Context, kind int8, key string) (address string, err error) {
	err = c.withAny(ctx, func(open *conn) error {
		found, err := call[*findcoordinator.Response](ctx, open, &findcoordinator.Request{Key: key, KeyType: kind})
		if err != nil {
			return err
		}
		address = joinAddress(found.Host, found.Port)
		return codeError(found.ErrorCode, "the coordinator of "+key)
	})
	return address, err
}

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
