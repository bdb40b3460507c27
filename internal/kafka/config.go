package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Config says how to reach a topic.
type Config struct {
	Topic string
	// TLS has the certificates of the options, even if the brokers are reached without it.
	TLS *tls.Config

	seeds   []string
	encrypt bool
	login   sasl.Mechanism
}

var fileOptions = []string{"tls_ca_file", "tls_cert_file", "tls_key_file"}

// OptionNames returns the options that ReadConfig reads.
func OptionNames() []string {
	return append([]string{"topic", "tls", "sasl_mechanism", "sasl_username", "sasl_password"}, fileOptions...)
}

// WithAbsolutePaths returns a copy of some options, in which the names of files start at baseDir.
func WithAbsolutePaths(values map[string]string, baseDir string) map[string]string {
	resolved := map[string]string{}
	maps.Copy(resolved, values)
	for _, name := range fileOptions {
		if path := values[name]; path != "" && !filepath.IsAbs(path) {
			if absolute, err := filepath.Abs(filepath.Join(baseDir, path)); err == nil {
				resolved[name] = absolute
			}
		}
	}
	return resolved
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ReadTopic reads an option that names a topic.
func ReadTopic(r *options.Reader, option string) string {
	if r.Has(option) && !topicName.MatchString(r.Values[option]) {
		r.Invalid(option, "the name of one topic: up to 249 letters, digits, points, hyphens and underscores")
	}
	return r.Values[option]
}

// ReadConfig reads an address and the options of a connection. It also returns r's earlier mistakes.
func ReadConfig(address string, r *options.Reader) (c Config, err error) {
	c.Topic = ReadTopic(r, "topic")
	c.encrypt = r.Bool("tls", r.Has("tls_ca_file") || r.Has("tls_cert_file"))
	mechanism := r.Choice("sasl_mechanism", "plain", "plain", "scram-sha-256", "scram-sha-512")
	for _, pair := range [][2]string{
		{"sasl_mechanism", "sasl_username"}, {"sasl_username", "sasl_password"}, {"sasl_password", "sasl_username"},
		{"tls_cert_file", "tls_key_file"}, {"tls_key_file", "tls_cert_file"},
	} {
		if r.Has(pair[0]) && !r.Has(pair[1]) {
			r.Needs(pair[0], pair[1])
		}
	}
	if r.Err != nil {
		return c, r.Err
	}
	if c.Topic == "" {
		return c, sqlerr.New(sqlerr.InvalidParameterValue, "KAFKA needs the option topic").WithHint("Add WITH (topic = 'name').")
	}
	for seed := range strings.SplitSeq(address, ",") {
		seed = strings.TrimSpace(seed)
		if host, port, err := net.SplitHostPort(seed); err != nil || host == "" || port == "" || strings.ContainsAny(seed, "/@") {
			return c, sqlerr.New(sqlerr.InvalidParameterValue, "the address is not a list of Kafka brokers").WithHint("Write 'host:port', or several with commas between them.")
		}
		c.seeds = append(c.seeds, seed)
	}
	if r.Has("sasl_username") {
		if c.login, err = newLogin(mechanism, r.Values["sasl_username"], r.Values["sasl_password"]); err != nil {
			// The library's message quotes the password.
			return c, sqlerr.New(sqlerr.InvalidParameterValue, "sasl_username or sasl_password has a character that SCRAM does not allow")
		}
	}
	c.TLS, err = readTLS(r.Values)
	return c, err
}

func newLogin(mechanism, user, password string) (sasl.Mechanism, error) {
	switch mechanism {
	case "scram-sha-256":
		return scram.Mechanism(scram.SHA256, user, password)
	case "scram-sha-512":
		return scram.Mechanism(scram.SHA512, user, password)
	}
	return plain.Mechanism{Username: user, Password: password}, nil
}

func readTLS(values map[string]string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path, given := values["tls_ca_file"]; given {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, sqlerr.New(sqlerr.UndefinedFile, "cannot read tls_ca_file: %v", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "tls_ca_file has no certificate in PEM form")
		}
	}
	if path, given := values["tls_cert_file"]; given {
		pair, err := tls.LoadX509KeyPair(path, values["tls_key_file"])
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot use tls_cert_file with tls_key_file: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
