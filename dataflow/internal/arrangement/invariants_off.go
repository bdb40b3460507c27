//go:build !invariants

package arrangement

const checkInvariants = false

// pageSize is the size past which a group or a page is split. A change copies
// one page on each level, so pages are small.
const pageSize = 1024

// pageItems is how many items a page holds even if they pass that size, since its parent repeats one of them. Up to largestPage.
const pageItems, largestPage = 16, 8 * pageSize
