package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/freshet-db/freshet/console"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

// passwordVariable has no flag, since any user of the machine can see a process's arguments.
const passwordVariable = "FRESHET_PASSWORD"

// accessFlags say who may connect, and how.
type accessFlags struct {
	passwordFile, certificate, key string
	hosts, origins                 []string
	pgwire.Policy
}

func (f *accessFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.passwordFile, "password-file", "", "`file` with the password of the user freshet, which "+passwordVariable+" can also give")
	flags.StringVar(&f.certificate, "tls-cert", "", "PEM `file` with the certificate for TLS, and any chain")
	flags.StringVar(&f.key, "tls-key", "", "PEM `file` with the certificate's private key")
	flags.BoolVar(&f.RequireTLS, "tls-required", false, "refuse logins without TLS")
	flags.IntVar(&f.MaxConnections, "max-connections", pgwire.DefaultMaxConnections, "greatest `number` of clients")
	flags.DurationVar(&f.LoginTimeout, "login-timeout", pgwire.DefaultLoginTimeout, "`time` that a client has to log in")
	flags.StringSliceVar(&f.hosts, "http-allow-host", nil, "host `names` by which HTTP clients may reach the server, besides localhost, addresses and those of the certificate")
	flags.StringSliceVar(&f.origins, "http-allow-origin", nil, "`origins` of other sites whose pages may use the HTTP API, such as https://app.example.com")
}

func (f *accessFlags) policy() (pgwire.Policy, error) {
	policy := f.Policy
	if err := console.CheckHosts(f.hosts); err != nil {
		return policy, fmt.Errorf("--http-allow-host: %w", err)
	}
	if err := console.CheckOrigins(f.origins); err != nil {
		return policy, fmt.Errorf("--http-allow-origin: %w", err)
	}
	switch {
	case f.MaxConnections < 1:
		return policy, errors.New("--max-connections must be at least 1")
	case f.LoginTimeout <= 0:
		return policy, errors.New("--login-timeout must be a positive time, such as 30s")
	case f.certificate == "" && f.key == "" && !f.RequireTLS:
		return policy, nil
	case f.certificate == "" || f.key == "":
		return policy, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	certificate, err := tls.LoadX509KeyPair(f.certificate, f.key)
	if err != nil {
		return policy, fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
	}
	policy.Certificate = &certificate
	return policy, nil
}

// password returns the one that the server was started with, if any.
func (f *accessFlags) password() (string, error) {
	password := os.Getenv(passwordVariable)
	if f.passwordFile == "" {
		return password, nil
	}
	content, err := os.ReadFile(f.passwordFile)
	if err != nil {
		return "", fmt.Errorf("--password-file: %w", err)
	}
	if password = strings.TrimRight(string(content), "\r\n"); password == "" {
		return "", fmt.Errorf("--password-file: %s is empty", f.passwordFile)
	}
	return password, nil
}

// protect sets the password, if one was given, and refuses to go on to an address
// that other machines could reach unless there is one.
func protect(ctx context.Context, e *engine.Engine, password string, address *net.TCPAddr, policy pgwire.Policy, logger *slog.Logger) error {
	if password != "" {
		if err := e.SetPassword(ctx, password); err != nil {
			return err
		}
	}
	switch {
	case address.IP.IsLoopback():
	case !e.HasPassword():
		return fmt.Errorf("will not listen on %s, beyond loopback, as the user freshet has no password: set one with the variable %s "+
			"or with --password-file, or start on %s and run ALTER ROLE freshet PASSWORD '…'", address, passwordVariable, defaultAddress)
	case policy.Certificate == nil:
		logger.Warn("listening beyond loopback without TLS, so queries and results can be read on the network; see --tls-cert")
	}
	return nil
}
