package main

import "testing"

// Recomputing gives right answers too, so this bounds the work.
func TestAHardChangeTouchesFewEntries(t *testing.T) {
	for _, change := range hardChanges {
		t.Run(change.name, func(t *testing.T) {
			t.Parallel()
			costs, err := change.measure(t.Context(), &settings{runs: 1, shrink: 100}, [2]int64{1000, 10_000})
			if err != nil {
				t.Fatal(err)
			}
			if small, large := costs[0].touched, costs[1].touched; small == 0 || large > 2*small {
				t.Errorf("a change touched %.0f entries of 1,000 rows and %.0f of 10,000", small, large)
			}
		})
	}
}
