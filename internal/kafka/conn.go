package kafka

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	clientID    = "freshet"
	dialTimeout = 10 * time.Second
	// brokerTimeout is how long a broker may work on a request, and requestTimeout how long its answer may take.
	brokerTimeout  = 15 * time.Second
	requestTimeout = 30 * time.Second
	// mostResponseBytes is also less than the first bytes of TLS or HTTP would be as a length.
	mostResponseBytes = 256 << 20
)

// conn is a connection to one broker, with one request at a time.
type conn struct {
	net.Conn
	versions    map[protocol.ApiKey]apiversions.ApiKeyResponse
	correlation int32
	usedAt      time.Time
	// renewAt is when the login is about to lapse, or zero if it never does.
	renewAt time.Time
}

// isStale reports whether the other side may have closed the connection, or would at the next
// request. Brokers and load balancers close idle ones, and brokers those whose login has lapsed.
func (c *conn) isStale() bool {
	const longestIdle = time.Minute
	return time.Since(c.usedAt) > longestIdle || !c.renewAt.IsZero() && time.Now().After(c.renewAt)
}

func dial(ctx context.Context, config *Config, address string) (_ *conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c := &conn{}
	if config.encrypt {
		c.Conn, err = (&tls.Dialer{Config: config.TLS}).DialContext(ctx, "tcp", address)
	} else {
		c.Conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, err
	}
	if err = c.learnVersions(ctx); err == nil && config.login != nil {
		err = c.logIn(ctx, config.login)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *conn) learnVersions(ctx context.Context) error {
	c.versions = map[protocol.ApiKey]apiversions.ApiKeyResponse{protocol.ApiVersions: {}}
	answer, err := call[*apiversions.Response](ctx, c, &apiversions.Request{})
	if err != nil {
		return err
	}
	for _, api := range answer.ApiKeys {
		c.versions[protocol.ApiKey(api.ApiKey)] = api
	}
	return codeError(answer.ErrorCode, "")
}

func (c *conn) logIn(ctx context.Context, mechanism sasl.Mechanism) error {
	offer, err := call[*saslhandshake.Response](ctx, c, &saslhandshake.Request{Mechanism: mechanism.Name()})
	if err != nil {
		return err
	}
	if offer.ErrorCode != 0 {
		return sqlerr.New(sqlerr.InvalidAuthorization, "Kafka does not take the SASL mechanism %s", mechanism.Name()).
			WithHint("Set sasl_mechanism to one that it offers: %v.", offer.Mechanisms)
	}
	session, message, err := mechanism.Start(ctx)
	for done := false; err == nil && !done; {
		var answer *saslauthenticate.Response
		if answer, err = call[*saslauthenticate.Response](ctx, c, &saslauthenticate.Request{AuthBytes: message}); err != nil {
			break
		}
		if answer.SessionLifetimeMs > 0 {
			c.renewAt = c.usedAt.Add(time.Duration(min(answer.SessionLifetimeMs, math.MaxInt32)) * time.Millisecond * 3 / 4)
		}
		if err = codeError(answer.ErrorCode, answer.ErrorMessage); err == nil {
			done, message, err = session.Next(ctx, answer.AuthBytes)
		}
	}
	if err != nil {
		return sqlerr.New(sqlerr.InvalidPassword, "cannot log in to Kafka: %v", err).WithHint("Check sasl_username, sasl_password and sasl_mechanism.")
	}
	return nil
}

// version returns the latest version of a request that both sides have.
func (c *conn) version(key protocol.ApiKey, least, most int16) (int16, error) {
	theirs, known := c.versions[key]
	if !known || theirs.MaxVersion < least || theirs.MinVersion > most {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "the broker has none of the versions %d to %d of the request %s", least, most, key).
			WithHint("Freshet needs Kafka 2.4 or later.")
	}
	return min(most, theirs.MaxVersion), nil
}

// exchange sends a request, and reads its answer into a buffer. Both begin with their length.
func (c *conn) exchange(ctx context.Context, request, buffer []byte) ([]byte, error) {
	c.usedAt = time.Now()
	if err := cmp.Or(ctx.Err(), c.SetDeadline(c.usedAt.Add(requestTimeout))); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { c.Close() })()
	if _, err := c.Write(request); err != nil {
		return nil, err
	}
	var head [8]byte
	if _, err := io.ReadFull(c, head[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(head[:]))
	if size < 4 || size > mostResponseBytes || int32(binary.BigEndian.Uint32(head[4:])) != c.correlation {
		return nil, errMalformed
	}
	buffer = slices.Grow(append(buffer[:0], head[:]...), size-4)[:size+4]
	_, err := io.ReadFull(c, buffer[len(head):])
	return buffer, err
}

// call sends one of kafka-go's messages.
func call[Response protocol.Message](ctx context.Context, c *conn, request protocol.Message) (response Response, _ error) {
	key := request.ApiKey()
	version, err := c.version(key, key.MinVersion(), key.MaxVersion())
	if err != nil {
		return response, err
	}
	var sent bytes.Buffer
	c.correlation++
	if err := protocol.WriteRequest(&sent, version, c.correlation, clientID, request); err != nil {
		return response, err
	}
	answer, err := c.exchange(ctx, sent.Bytes(), nil)
	if err != nil {
		return response, err
	}
	_, message, err := protocol.ReadResponse(bytes.NewReader(answer), key, version)
	if err != nil {
		return response, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return message.(Response), nil
}

// begin returns a request with its header, for send.
func (c *conn) begin(key protocol.ApiKey, version int16, flexible bool) *encoder {
	e := &encoder{data: make([]byte, 4, 128)}
	c.correlation++
	e.int16(int16(key))
	e.int16(version)
	e.int32(c.correlation)
	e.string(clientID)
	e.flexible = flexible
	e.tags()
	return e
}

// send reads a request's answer into a buffer, and returns what follows its header.
func (c *conn) send(ctx context.Context, e *encoder, buffer *[]byte) (_ *decoder, err error) {
	e.tags()
	binary.BigEndian.PutUint32(e.data, uint32(len(e.data)-4))
	if *buffer, err = c.exchange(ctx, e.data, *buffer); err != nil {
		return nil, err
	}
	d := &decoder{data: (*buffer)[8:], flexible: e.flexible}
	d.tags()
	return d, nil
}
