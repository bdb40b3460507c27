// Package frontier works out how far back in time the changes to each node of a
// maintained plan can still reach, and from that which state its operator may forget.
// It never evaluates a time: every function that it knows moves one by an amount
// within fixed bounds (shift.go), and so every frontier is a watermark, or the clock,
// plus a constant. Start at analysis.go.
package frontier
