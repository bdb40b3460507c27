//go:build invariants

package arrangement

// checkInvariants scrambles freed records and shrinks pages, so that tests meet
// stale reads and deep trees on small data.
const checkInvariants = true

const pageSize, pageItems, largestPage = 96, 3, 2 * pageSize
