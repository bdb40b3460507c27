// Package documenttest writes documents for tests.
package documenttest
