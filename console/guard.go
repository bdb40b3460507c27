package console

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// contentPolicy lets the page load its own files and call its own server, and nothing else.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func withSafetyHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// CheckHosts says what is wrong with a list for Options.Hosts.
func CheckHosts(hosts []string) error {
	for _, host := range hosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			return fmt.Errorf("%q is not a host name such as db.example.com, with no scheme, port or wildcard", host)
		}
	}
	return nil
}

// CheckOrigins says what is wrong with a list for Options.Origins.
func CheckOrigins(origins []string) error {
	for _, origin := range origins {
		u, err := url.Parse(origin)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(origin, "*") || !strings.EqualFold(origin, u.Scheme+"://"+u.Host) {
			return fmt.Errorf("%q is not an origin such as https://app.example.com or http://localhost:3000, with no path or wildcard", origin)
		}
	}
	return nil
}

func hostName(r *http.Request) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: r.Host}).Hostname()), ".")
}

func listed(list []string, wanted string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return strings.EqualFold(entry, wanted) })
}

// checkHost keeps out a site that has pointed its own name at this machine,
// whose pages a browser would take for the console's.
func (s *Server) checkHost(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, certificate := hostName(r), s.options.Certificate
		if name == "localhost" || net.ParseIP(name) != nil || listed(s.options.Hosts, name) ||
			certificate != nil && certificate.Leaf != nil && certificate.Leaf.VerifyHostname(name) == nil {
			handle(w, r)
			return
		}
		sendError(w, http.StatusForbidden, sqlerr.New(sqlerr.InsufficientPrivilege, "the server does not answer to the name %q", name).
			WithHint("Use its address, or start it with --http-allow-host and that name."))
	}
}

// checkOrigin keeps out the pages of other sites, and answers the preflights of those that are allowed.
func (s *Server) checkOrigin(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case listed(s.options.Origins, origin):
			w.Header().Set("Access-Control-Allow-Origin", origin)
			if r.Method == http.MethodOptions {
				w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID")
				w.Header().Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		case isFromAnotherSite(r):
			sendError(w, http.StatusForbidden, sqlerr.New(sqlerr.InsufficientPrivilege, "the server takes no requests from the pages of other sites").
				WithHint("To let one in, start it with --http-allow-origin and that site's origin."))
			return
		}
		handle(w, r)
	}
}

// isFromAnotherSite goes by either header, since browsers send no Origin with
// some GETs, and Sec-Fetch-Site only to loopback or over TLS.
func isFromAnotherSite(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	// A proxy may have ended the TLS of a request that came here without.
	origin := r.Header.Get("Origin")
	return origin != "" && !strings.EqualFold(origin, "https://"+r.Host) && (r.TLS != nil || !strings.EqualFold(origin, "http://"+r.Host))
}

// isLocal reports whether a request was made on this machine, and no proxy shows to have passed it on.
func isLocal(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	name := hostName(r)
	forwarded := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-IP"}, func(header string) bool { return r.Header.Get(header) != "" })
	return err == nil && peer.Addr().IsLoopback() && (name == "localhost" || net.ParseIP(name).IsLoopback()) && !forwarded
}
