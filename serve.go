package freshet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"

	"github.com/freshet-db/freshet/pgwire"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// ServeOptions configure [DB.Serve].
type ServeOptions struct {
	// Certificate turns TLS on, and every client must then use it.
	Certificate *tls.Certificate

	_ struct{}
}

// Serve lets PostgreSQL's clients use the database, until ctx ends or the database
// closes. It then ends their connections and returns nil. It always closes the listener,
// and refuses one that is not TCP on loopback unless the user freshet has a password.
func (db *DB) Serve(ctx context.Context, listener net.Listener, options ServeOptions) error {
	defer listener.Close()
	if tcp, ok := listener.Addr().(*net.TCPAddr); (!ok || !tcp.IP.IsLoopback()) && !db.engine.HasPassword() {
		return publicError(ctx, sqlerr.New(sqlerr.InvalidAuthorization, "will not serve on %s, beyond loopback, as the user freshet has no password", listener.Addr()).
			WithHint("First run ALTER ROLE freshet PASSWORD '…'."))
	}
	server := pgwire.NewServer(db.engine, db.logger)
	if options.Certificate != nil {
		certificate := *options.Certificate
		if certificate.Leaf == nil && len(certificate.Certificate) > 0 {
			// One that cannot be parsed stays nil.
			certificate.Leaf, _ = x509.ParseCertificate(certificate.Certificate[0])
		}
		if certificate.Leaf == nil {
			return publicError(ctx, sqlerr.New(sqlerr.InvalidParameterValue, "the certificate is empty or invalid").WithHint("Load it with tls.LoadX509KeyPair."))
		}
		server.Policy.Certificate, server.Policy.RequireTLS = &certificate, true
	}
	defer server.Close()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	case <-db.engine.Done():
	}
	_ = server.Close()
	return <-ended
}
