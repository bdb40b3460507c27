package main

import "testing"

func TestGarbageFollowsWhatIsScannedAndNotTheState(t *testing.T) {
	for _, c := range []struct {
		live, scanned uint64
		want          int
	}{{0, 0, 400}, {96 << 20, 1 << 20, 50}, {4000 << 20, 10 << 20, 2}, {400 << 20, 300 << 20, 300}} {
		if got := garbagePercent(c.live, c.scanned); got != c.want {
			t.Errorf("%d bytes live and %d scanned give %d%%, want %d%%", c.live, c.scanned, got, c.want)
		}
	}
}
