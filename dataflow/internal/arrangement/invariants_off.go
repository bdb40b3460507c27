//go:build !invariants

package arrangement

const checkInvariants = false

// pageSize is the size past which a group or a page is split. A change copies
// one page on each level, so pages are small.
const pageSize = 1024
