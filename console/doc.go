// Package console is what the server offers over HTTP: SQL, subscriptions as events,
// metrics, webhooks and the web page. Start with server.go, which has the routes.
// The page's source is in web, and assets is built from it by make console.
package console
