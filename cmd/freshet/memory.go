package main

import (
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/freshet-db/freshet/engine"
)

// memoryFlag is --memory, in bytes, or zero if it is not given.
type memoryFlag int64

// sizeUnits are all powers of 1024, as in PostgreSQL.
var sizeUnits = map[string]int{"b": 0, "k": 10, "kb": 10, "kib": 10, "m": 20, "mb": 20, "mib": 20, "g": 30, "gb": 30, "gib": 30, "t": 40, "tb": 40, "tib": 40}

func (m *memoryFlag) register(flags *pflag.FlagSet) {
	flags.Var(m, "memory", "`size` of the process's memory budget, such as 2GiB (default: half of the machine's, or less in a cgroup)")
}

func (m *memoryFlag) Set(text string) error {
	number := strings.TrimRight(strings.ToLower(text), "bgikmt")
	amount, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	shift, known := sizeUnits[strings.ToLower(text)[len(number):]]
	if bytes := math.Ldexp(amount, shift); err == nil && known && bytes >= 1 && bytes < math.MaxInt64/8 {
		*m = memoryFlag(bytes)
		return nil
	}
	return fmt.Errorf("give a size with its unit, such as 512MiB or 2GiB, not %q", text)
}

func (m *memoryFlag) String() string { return "" }
func (m *memoryFlag) Type() string   { return "size" }

// apply holds the collector to the budget, unless GOMEMLIMIT has, and returns the budget.
func (m memoryFlag) apply(logger *slog.Logger) int64 {
	budget := int64(m)
	if budget == 0 {
		budget = engine.DefaultMemory()
	}
	if budget < engine.LeastMemory {
		logger.Warn(fmt.Sprintf("state keeps to this memory budget, but the process as a whole needs up to %d MiB", engine.LeastMemory>>20))
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), engine.HeapLimit(budget)))
	paceCollector()
	return budget
}
