package pgwire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// authenticate has the client prove by SCRAM that it knows the password.
func (c *connection) authenticate(login *engine.Login) error {
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return *login.Keys, nil })
	if err != nil {
		return err
	}
	binding, mechanisms := c.channelBinding(), []string{plainMechanism}
	if binding.IsSupported() {
		mechanisms = []string{boundMechanism, plainMechanism}
	}
	first, err := ask[*pgproto3.SASLInitialResponse](c, pgproto3.AuthTypeSASL, &pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms})
	if err != nil {
		return err
	}
	if binds := strings.HasPrefix(string(first.Data), "p="); !slices.Contains(mechanisms, first.AuthMechanism) || binds != (first.AuthMechanism == boundMechanism) {
		return sqlerr.New(sqlerr.ProtocolViolation, "client selected an invalid SASL authentication mechanism")
	}
	conversation := server.NewConversationWithChannelBinding(binding)
	challenge, err := conversation.Step(string(first.Data))
	if err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "malformed SCRAM message").WithDetail("%v.", err)
	}
	final, err := ask[*pgproto3.SASLResponse](c, pgproto3.AuthTypeSASLContinue, &pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)})
	if err != nil {
		return err
	}
	signature, err := conversation.Step(string(final.Data))
	if err != nil || !conversation.Valid() {
		return login.Failure()
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

// ask sends a request for authentication, and returns the one kind of answer that it allows.
func ask[Answer pgproto3.FrontendMessage](c *connection, kind uint32, request pgproto3.BackendMessage) (answer Answer, err error) {
	c.send(request)
	if err := errors.Join(c.backend.SetAuthType(kind), c.flush()); err != nil {
		return answer, err
	}
	message, err := c.backend.Receive()
	if err != nil {
		return answer, startUpError(err)
	}
	if _, left := message.(*pgproto3.Terminate); left {
		return answer, errDisconnected
	}
	answer, ok := message.(Answer)
	if !ok {
		return answer, sqlerr.New(sqlerr.ProtocolViolation, "expected a SASL response")
	}
	return answer, nil
}

// channelBinding ties a login to the server's certificate. There is none without
// TLS, nor for a certificate whose signature names no hash.
func (c *connection) channelBinding() (binding scram.ChannelBinding) {
	if c.encrypted() {
		// The library hashes the peer's certificate, which is ours as the client sees it.
		binding, _ = scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{c.server.Policy.Certificate.Leaf}})
	}
	return binding
}
