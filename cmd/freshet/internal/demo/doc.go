// Package demo has the two ends of freshet demo: a Directory into which made-up
// measurements are dropped, and a Screen that shows the alerts they cause.
package demo
