package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

type benchmark struct {
	name string
	run  func(context.Context, *settings) error
}

var benchmarks = []benchmark{
	// It comes first, because Linux counts this process's memory as a child's too.
	{"load", benchmarkLoad},
	{"copy", benchmarkCopy},
	{"update", benchmarkUpdate},
	{"groupby", benchmarkGroupBy},
	{"join", benchmarkJoin},
	{"hotkey", benchmarkHotKey},
	{"latency", benchmarkLatency},
	{"views", benchmarkViews},
	{"change", benchmarkChange},
	{"save", benchmarkSave},
	{"lookup", benchmarkLookup},
	{"subscribers", benchmarkSubscribers},
	{"scan", benchmarkScan},
	{"watch", benchmarkWatch},
	{"kafka", benchmarkKafka},
	{"cdc", benchmarkCDC},
	{"spill", benchmarkSpill},
	{"checkpoints", benchmarkCheckpoints},
	{"nexmark", benchmarkNexmark},
	{"wordcount", benchmarkWordCount},
	{"tpch", benchmarkTPCH},
	{"graph", benchmarkGraph},
	{"vectors", benchmarkVectors},
	{"models", benchmarkModels},
	{"replace", benchmarkReplace},
	{"soak", benchmarkSoak},
}

type settings struct {
	binary string
	runs   int
	// shrink divides every size, to try the benchmarks out.
	shrink int
	soak   time.Duration
	// report is the directory for tables and charts, or empty.
	report    string
	streaming streamingSettings
}

func main() {
	var s settings
	flag.StringVar(&s.binary, "freshet", "bin/freshet", "the `binary` to measure")
	flag.IntVar(&s.runs, "runs", 5, "how many runs a median is taken of")
	flag.IntVar(&s.shrink, "shrink", 1, "divide every size by this; the targets then mean nothing")
	flag.DurationVar(&s.soak, "soak", 20*time.Minute, "how long the soak lasts")
	flag.StringVar(&s.report, "report", "", "write Markdown tables and SVG charts into a `directory`")
	s.streaming.register()
	only := flag.String("only", "", "run only these, of "+strings.Join(benchmarkNames(), ",")+"; soak runs only if named")
	profile := flag.String("cpuprofile", "", "write a profile of this process to a `file`")
	flag.Parse()
	if err := run(&s, *only, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmarkNames() (names []string) {
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	return names
}

func run(s *settings, only, profile string) error {
	for name := range strings.SplitSeq(only, ",") {
		if only != "" && !slices.Contains(benchmarkNames(), name) {
			return fmt.Errorf("there is no benchmark %q: they are %s", name, strings.Join(benchmarkNames(), ", "))
		}
	}
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("%s/%s, %d cores, %s, medians of %d runs\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), s.runs)
	for _, b := range benchmarks {
		if (only != "" || b.name == "soak") && !slices.Contains(strings.Split(only, ","), b.name) {
			continue
		}
		if err := b.run(context.Background(), s); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return nil
}

func heading(format string, args ...any) { fmt.Printf("\n"+format+"\n", args...) }

func figure(label, format string, args ...any) {
	fmt.Printf("  %-58s %s\n", label, fmt.Sprintf(format, args...))
}

// verdict prints a figure that has a target.
func verdict(label, value, target string, met bool) {
	result := "met"
	if !met {
		result = "MISSED"
	}
	figure(label, "%-16s target %s: %s", value, target, result)
}

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100]
}

func median(times []time.Duration) time.Duration { return percentile(times, 50) }

func millionsPerSecond(rows int, elapsed time.Duration) float64 {
	return float64(rows) / elapsed.Seconds() / 1e6
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1e3) }

// shrunk returns how long a timed phase lasts.
func (s *settings) shrunk(full time.Duration) time.Duration {
	return max(full/time.Duration(s.shrink), time.Second)
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }
