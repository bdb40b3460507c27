// Package freshettest tests a view: [Run] feeds a timed sequence of changes to a
// database on a controlled clock, and asserts the exact stream that comes out.
package freshettest
