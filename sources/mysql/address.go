package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// address is a connection URL.
type address struct {
	host, hostPort, user, password, database string
	// sslMode and sslCA mean what they do to MySQL's own client.
	sslMode, sslCA string
}

var sslModes = []string{"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"}

func parseAddress(text string) (a address, _ error) {
	invalid := func(reason string) error {
		return sqlerr.New(sqlerr.InvalidParameterValue, "invalid MySQL URL: %s", reason).
			WithHint("Write 'mysql://user@host:3306/database', with special characters percent-encoded.")
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || u.User.Username() == "" || strings.Contains(text, "#") {
		return a, invalid("it needs the scheme mysql, a user and a host")
	}
	query, err := url.ParseQuery(u.RawQuery)
	a = address{
		host: u.Hostname(), hostPort: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), user: u.User.Username(),
		database: strings.TrimPrefix(u.Path, "/"), sslMode: strings.ToUpper(query.Get("ssl-mode")), sslCA: query.Get("ssl-ca"),
	}
	a.password, _ = u.User.Password()
	if a.sslMode == "" && a.sslCA != "" {
		a.sslMode = "VERIFY_CA"
	}
	a.sslMode = cmp.Or(a.sslMode, "PREFERRED")
	query.Del("ssl-mode")
	if query.Del("ssl-ca"); err != nil || len(query) > 0 {
		return a, invalid("its only parameters are ssl-mode and ssl-ca")
	}
	if !slices.Contains(sslModes, a.sslMode) {
		return a, invalid("ssl-mode is one of " + strings.Join(sslModes, ", "))
	}
	return a, nil
}

// tlsConfig returns nil for no encryption.
func (a address) tlsConfig() (*tls.Config, error) {
	if a.sslMode == "DISABLED" {
		return nil, nil
	}
	config := &tls.Config{ServerName: a.host, InsecureSkipVerify: a.sslMode != "VERIFY_IDENTITY"}
	if a.sslCA != "" {
		pem, err := os.ReadFile(a.sslCA)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "ssl-ca names no readable file of PEM certificates")
		}
	}
	if a.sslMode == "VERIFY_CA" {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(certificate)
			}
			if _, err := state.PeerCertificates[0].Verify(chain); err != nil {
				return &tls.CertificateVerificationError{Err: err}
			}
			return nil
		}
	}
	return config, nil
}

// tableName is spelled as the server spells it.
type tableName struct{ database, table string }

const namePattern = "(`(?:[^`\\x00]|``)+`|[^`.\\s\\x00]+)"

var tablePattern = regexp.MustCompile(`^(?:` + namePattern + `\.)?` + namePattern + `$`)

func parseName(text, database string) (tableName, error) {
	unquote := func(name string) string {
		if strings.HasPrefix(name, "`") {
			return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
		}
		return name
	}
	parts := tablePattern.FindStringSubmatch(text)
	if parts == nil || parts[1] == "" && database == "" {
		return tableName{}, sqlerr.New(sqlerr.InvalidName, "invalid table name %q", text).
			WithHint("Write database.table, or table with a database in the URL. Put a name that has a dot or a space in backticks.")
	}
	return tableName{cmp.Or(unquote(parts[1]), database), unquote(parts[2])}, nil
}

func (n tableName) String() string { return quote(n.database) + "." + quote(n.table) }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// literal needs a session with NO_BACKSLASH_ESCAPES.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
