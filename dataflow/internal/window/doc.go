// Package window computes window functions over a partition that is kept in
// order, and how a change to the partition changes them. Start with revise.go.
package window
