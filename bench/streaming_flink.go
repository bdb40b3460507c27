package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed flink
var flinkDriver embed.FS

// flink is one JVM that runs flink/Driver.java.
type flink struct {
	dir      string
	command  *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

func startFlink(ctx context.Context) (_ *flink, err error) {
	prefix, err := installPeer(ctx, "apache-flink=2.1")
	if err != nil {
		return nil, err
	}
	libraries, _ := filepath.Glob(filepath.Join(prefix, "lib", "python*", "site-packages", "pyflink", "lib"))
	if len(libraries) == 0 {
		return nil, fmt.Errorf("%s has no pyflink/lib", prefix)
	}
	f := &flink{}
	if f.dir, err = os.MkdirTemp("", "freshet-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(f.dir)
		}
	}()
	classPath := f.dir + string(os.PathListSeparator) + filepath.Join(libraries[0], "*")
	if err := compileDriver(ctx, f.dir, classPath); err != nil {
		return nil, err
	}
	// The throughput collector, with room to spare: MemoryWatch.java counts only what is live.
	f.command = exec.CommandContext(ctx, "java", "-XX:+UseParallelGC", "-XX:InitialRAMPercentage=25", "-XX:MaxRAMPercentage=50", "-XX:SoftRefLRUPolicyMSPerMB=0",
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.io.tmpdir="+f.dir, "-cp", classPath, "Driver")
	f.command.Stderr = os.Stderr
	if f.requests, err = f.command.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := f.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	f.answers = json.NewDecoder(answers)
	return f, f.command.Start()
}

func compileDriver(ctx context.Context, dir, classPath string) error {
	sources, err := fs.Sub(flinkDriver, "flink")
	if err == nil {
		err = os.CopyFS(dir, sources)
	}
	if err != nil {
		return err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.java"))
	if output, err := exec.CommandContext(ctx, "javac", append([]string{"-proc:none", "-cp", classPath, "-d", dir}, files...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("compiling Flink's driver, which needs a JDK 17 or later: %w\n%s", err, output)
	}
	return nil
}

func (f *flink) close() {
	_, _, _ = f.requests.Close(), f.command.Wait(), os.RemoveAll(f.dir)
}

func flinkScript(q *streamQuery) string {
	var statements []string
	for _, t := range q.streams {
		columns, connector := strings.ReplaceAll(strings.Join(t.columns, ", "), " text", " string"), "filesystem"
		if t.fixed {
			connector = "lookup"
		} else if q.timed {
			columns += fmt.Sprintf(", WATERMARK FOR %[1]s AS %[1]s - INTERVAL '%[2]d' SECOND", timeColumn, latenessSeconds)
		}
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = '%s', 'path' = %s, 'format' = '%s')",
			t.name, columns, connector, literal(t.dir), t.format))
	}
	return strings.Join(append(statements, q.flink...), ";\n")
}

// run runs a query to its end. A checking run has a digest and memory, and its time means nothing.
func (f *flink) run(q *streamQuery, checking bool) (o measurement, err error) {
	path, request := filepath.Join(f.dir, "job.sql"), "time"
	if checking {
		request = "check"
	}
	if err := errors.Join(q.warm(), os.WriteFile(path, []byte(flinkScript(q)), 0o644)); err != nil {
		return o, err
	}
	var answer struct {
		digest
		Nanoseconds, Processor time.Duration
		Memory                 int64
	}
	_, err = fmt.Fprintln(f.requests, request, path)
	if err = errors.Join(err, f.answers.Decode(&answer)); err != nil {
		return o, fmt.Errorf("the job of Flink failed: %w", err)
	}
	return measurement{elapsed: answer.Nanoseconds, processor: answer.Processor, memory: answer.Memory, answer: answer.digest}, nil
}
