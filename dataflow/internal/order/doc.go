// Package order encodes rows as items that sort as the rows do, for ordered
// arrangements and for sorting.
package order
