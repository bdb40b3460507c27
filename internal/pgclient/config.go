package pgclient

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// defaults has a value for every setting that pgconn would otherwise take from
// this process's environment or home directory, which are not the URL's author's to use.
var defaults = map[string]string{
	"host": "", "port": "5432", "dbname": "", "user": "", "password": "", "passfile": "",
	"application_name": "freshet", "connect_timeout": "10", "options": "", "timezone": "UTC",
	"sslmode": "prefer", "sslkey": "", "sslcert": "", "sslcertmode": "allow", "sslsni": "1", "sslrootcert": "",
	"sslpassword": "", "sslnegotiation": "postgres", "target_session_attrs": "any",
	"min_protocol_version": "", "max_protocol_version": "", "channel_binding": "prefer", "require_auth": "",
}

// sessionSettings fix the text forms of values, keep the timeouts of a role from
// ending long work, and have the server notice a client that has vanished.
const sessionSettings = `SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres; SET TimeZone = 'UTC';
SET extra_float_digits = 3; SET bytea_output = hex; SET standard_conforming_strings = on; SET array_nulls = on;
SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3`

var dialer = net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 3}}

// Config returns the configuration for a URL. A password that is not empty replaces
// the URL's. The caller may add RuntimeParams, such as replication.
func Config(address, password string) (*pgconn.Config, error) {
	settings, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	settings["password"] = cmp.Or(password, settings["password"])
	if os.Getenv("PGSERVICE") != "" {
		// No setting unsets the service, so it is replaced by one that says nothing.
		empty, err := os.CreateTemp("", "freshet-service-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(empty.Name()) }()
		if _, err := empty.WriteString("[none]\n"); errors.Join(err, empty.Close()) != nil {
			return nil, sqlerr.New(sqlerr.IOError, "could not write to %s", empty.Name())
		}
		settings["service"], settings["servicefile"] = "none", empty.Name()
	}
	var keywords strings.Builder
	for name, value := range settings {
		keywords.WriteString(name + "='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value) + "' ")
	}
	config, err := pgconn.ParseConfig(keywords.String())
	if err != nil {
		// The error quotes the settings, password and all.
		if refusal, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			refusal.ConnString = ""
		}
		return nil, invalidURL(strings.TrimPrefix(err.Error(), "cannot parse ``: "))
	}
	maps.DeleteFunc(config.RuntimeParams, func(_, value string) bool { return value == "" })
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.DialFunc = dialer.DialContext
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, sessionSettings).Close() }
	return config, nil
}

// Connect connects with Config. Its error has been through Explain.
func Connect(ctx context.Context, address, password string) (*pgconn.PgConn, error) {
	config, err := Config(address, password)
	if err != nil {
		return nil, err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	return conn, Explain(err)
}

// Database names the database of a URL as host:port/name, without credentials. It is empty for an invalid URL.
func Database(address string) string {
	settings, err := parseURL(address)
	if err != nil {
		return ""
	}
	return net.JoinHostPort(strings.ToLower(settings["host"]), settings["port"]) + "/" + settings["dbname"]
}

func parseURL(address string) (map[string]string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Opaque != "" || strings.Contains(address, "#") {
		return nil, invalidURL("it is not of the expected form")
	}
	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B"))
	if err != nil {
		return nil, invalidURL("its parameters cannot be read")
	}
	// What looks like the host is then a part of the password, and must be neither looked up nor shown.
	if strings.Contains(u.EscapedPath()+strings.Join(slices.Collect(maps.Keys(query)), ""), "@") {
		return nil, invalidURL("it has an @ after its host")
	}
	settings := maps.Clone(defaults)
	var hosts, ports []string
	for host := range strings.SplitSeq(u.Host, ",") {
		one := url.URL{Host: host}
		hosts, ports = append(hosts, one.Hostname()), append(ports, cmp.Or(one.Port(), defaults["port"]))
	}
	settings["host"], settings["port"] = strings.Join(hosts, ","), strings.Join(ports, ",")
	settings["user"], settings["dbname"] = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	settings["password"], _ = u.User.Password()
	for name, values := range query {
		if _, known := defaults[name]; !known || name == "passfile" || name == "timezone" {
			return nil, invalidURL("the parameter " + Quote(name) + " is not supported")
		}
		settings[name] = values[len(values)-1]
	}
	if settings["user"] == "" || slices.Contains(strings.Split(settings["host"], ","), "") {
		return nil, invalidURL("it needs a user and a host")
	}
	settings["dbname"] = cmp.Or(settings["dbname"], settings["user"])
	return settings, nil
}

func invalidURL(reason string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid PostgreSQL URL: %s", reason).
		WithHint("Write 'postgres://user@host:5432/database', with special characters percent-encoded.")
}
