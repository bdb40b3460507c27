// Package payload decodes the body of an HTTP request or response into a source's rows.
package payload
