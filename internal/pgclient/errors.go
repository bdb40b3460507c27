package pgclient

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// passingCodes has the SQLSTATEs, and classes of them, of failures that need no one's help: a lost connection,
// a conflict, a lack of resources, an object in use, a server that is stopping or starting, and a standby.
var passingCodes = []string{"08", "40", "53", "55006", "55P03", "57014", "57P01", "57P02", "57P03", "57P05", "25006"}

// Explain turns an error of pgconn into a *sqlerr.Error, which has PostgreSQL's own
// code, detail and hint if it sent any. Nil, a cancellation and a *sqlerr.Error stay as they are.
func Explain(err error) error {
	if _, ours := errors.AsType[*sqlerr.Error](err); ours || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		explained := &sqlerr.Error{Code: sqlerr.Code(sent.Code), Message: "PostgreSQL says: " + sent.Message, Detail: sent.Detail, Hint: sent.Hint, Where: sent.Where}
		if explained.Code == sqlerr.InvalidPassword {
			explained.Hint = "Give the right one in the option password, or in the URL with its special characters escaped."
		}
		return explained
	}
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return sqlerr.New(sqlerr.InvalidAuthorization, "PostgreSQL's certificate is not trusted: %v", refusal.Err).
			WithHint("Name the certificate of its authority with sslrootcert in the URL.")
	}
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		// There is a line for each attempt, with and without TLS.
		attempts := strings.Split(failure.Unwrap().Error(), "\n")
		return sqlerr.New(sqlerr.ConnectionFailure, "could not connect to PostgreSQL: %s", attempts[len(attempts)-1]).
			WithHint("Check that the server is running, and the host and port in the URL.")
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "the connection to PostgreSQL was lost: %v", err)
}

// Passes reports whether an error of pgconn, explained or not, may go away by itself.
// Any error that is neither PostgreSQL's nor a *sqlerr.Error counts as a lost connection.
func Passes(err error) bool {
	explained, ok := errors.AsType[*sqlerr.Error](Explain(err))
	return ok && explained.Code != sqlerr.ProtocolViolation &&
		slices.ContainsFunc(passingCodes, func(code string) bool { return strings.HasPrefix(string(explained.Code), code) })
}
