// Package prefetch asks the processor for memory ahead of its use, so that cache misses overlap.
package prefetch
