package simulation

import (
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// activity is what the engine was doing with the operation at which it crashed.
type activity string

const (
	inRecovery   activity = "recovery"
	inShutdown   activity = "shutdown"
	inMerge      activity = "merge"
	inEviction   activity = "eviction"
	inCheckpoint activity = "checkpoint"
	inDefinition activity = "DDL"
	inCommit     activity = "commit"
	inOther      activity = "other"
	// whileIdle is a crash between operations.
	whileIdle activity = "idle"
)

const (
	mergeFrame      = "arrangement.(*Compaction)."
	flushFrame      = "arrangement.(*Arrangement).Flush"
	checkpointFrame = "engine.(*pendingCheckpoint).commit"
	stageFrame      = "storage.(*Stage).writeOut"
)

// activityFrames has the functions that show each activity. The first that is on the stack decides.
var activityFrames = []struct {
	activity
	frames []string
}{
	{inRecovery, []string{"engine.Open("}},
	{inShutdown, []string{"engine.(*Engine).Close"}},
	{inMerge, []string{mergeFrame}},
	{inEviction, []string{"dataflow.(*Graph).relieve("}},
	{inCheckpoint, []string{checkpointFrame}},
	{inDefinition, []string{"engine.(*execution).runDefinition", "engine.(*redefinition)."}},
	{inCommit, []string{"engine.(*Engine).commitToStore"}},
}

// activityOf is called on the goroutine that does the operation.
func activityOf(world string, op errorfs.Op) activity {
	stack := responsibleStack(world, op.Path)
	for _, known := range activityFrames {
		if slices.ContainsFunc(known.frames, func(frame string) bool { return strings.Contains(stack, frame) }) {
			return known.activity
		}
	}
	return inOther
}

var parentLine = regexp.MustCompile(`created by \S+ in (goroutine \d+)`)

// responsibleStack returns the caller's stack, with that of whoever waits for it: the
// world's goroutine that is committing if the caller writes Pebble's log, and its parent if it is one of a flush.
func responsibleStack(world, path string) string {
	buffer := make([]byte, 256<<10)
	length := runtime.Stack(buffer, true)
	for ; length == len(buffer); length = runtime.Stack(buffer, true) {
		buffer = make([]byte, 2*len(buffer))
	}
	stacks := strings.Split(string(buffer[:length]), "\n\n")
	own, waits := stacks[0], func(string) bool { return false }
	if parent := parentLine.FindStringSubmatch(own); parent != nil && strings.Contains(own, "dataflow.(*flush).pass") {
		waits = func(stack string) bool { return strings.HasPrefix(stack, parent[1]+" ") }
	} else if isLog(path) {
		waits = func(stack string) bool {
			return strings.Contains(stack, "pebble/v2.(*Batch).Commit") && strings.Contains(stack, strconv.Quote(world))
		}
	}
	if i := slices.IndexFunc(stacks, waits); i >= 0 {
		return own + stacks[i]
	}
	return own
}

// calledFrom reports whether the caller's own stack has a function.
func calledFrom(frame string) bool {
	var callers [24]uintptr
	return slices.ContainsFunc(callers[:runtime.Callers(2, callers[:])], func(pc uintptr) bool {
		return strings.Contains(runtime.FuncForPC(pc-1).Name(), frame)
	})
}
