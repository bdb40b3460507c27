package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// event is something that a run has to have met, since one that meets nothing finds nothing.
type event string

const (
	writesAcknowledged event = "writes acknowledged"
	writesUnknown      event = "writes of unknown outcome"
	unknownKept        event = "writes of unknown outcome that were kept"
	collisions         event = "large writes rolled back"
	definitions        event = "steps of the definer acknowledged"
	fillsCancelled     event = "fills cancelled"
	ownersDropped      event = "owners of shared arrangements dropped"
	refreshes          event = "refreshes after a burst"
	failedOperations   event = "operations failed by a fault"
	faultsSurvived     event = "faults after which the engine went on"
	faultsStopping     event = "faults that stopped the engine"
	recoveriesFailed   event = "faults that stopped a recovery"
	viewsChecked       event = "checks of a view"
	errorsChecked      event = "checks of a view that is an error"
	failuresChecked    event = "checks of a view that has failed"
	readersChecked     event = "checks of a long reader"
	resumptionsChecked event = "checks of a resumed subscription"
	sinksChecked       event = "checks of a sink"
	sinksHeld          event = "sinks left stalled or held"
	sinksAhead         event = "sinks opened ahead of their stored state"
	leakChecks         event = "checks for leaked files"
)

func crashesIn(a activity) event     { return event("crashes: " + a) }
func checksOf(operator string) event { return event("operators checked: " + operator) }

type counts struct {
	mutex  sync.Mutex
	events map[event]int
}

func newCounts() *counts { return &counts{events: map[event]int{}} }

func (c *counts) add(e event, times int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.events[e] += times
}

func (c *counts) String() string {
	var text strings.Builder
	for _, e := range slices.Sorted(maps.Keys(c.events)) {
		fmt.Fprintf(&text, "\n%8d %s", c.events[e], e)
	}
	return text.String()
}

// gaps lists what a run of so many crashes has met too seldom.
func (c *counts) gaps(crashes int) (gaps []string) {
	require := func(least int, events ...event) {
		for _, e := range events {
			if c.events[e] < least {
				gaps = append(gaps, fmt.Sprintf("%s: %d, and at least %d are needed", e, c.events[e], least))
			}
		}
	}
	require(crashes/50, crashesIn(inCommit), crashesIn(inCheckpoint), crashesIn(inEviction), crashesIn(inMerge), crashesIn(inDefinition), crashesIn(inRecovery))
	require(crashes/2, writesAcknowledged, definitions, viewsChecked, resumptionsChecked, sinksChecked)
	require(1, writesUnknown, unknownKept, collisions, fillsCancelled, ownersDropped, refreshes, faultsSurvived, faultsStopping,
		errorsChecked, failuresChecked, readersChecked, sinksHeld, sinksAhead, leakChecks)
	for _, operator := range statefulOperators {
		require(1, checksOf(operator))
	}
	return gaps
}
