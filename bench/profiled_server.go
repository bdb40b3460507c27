package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// profiledServer is a Freshet on which views are built and timed, and whose phases -profiles can record.
type profiledServer struct {
	*server
	// profiles is the directory for them, or empty.
	profiles string
}

const runningProfile = "cpu.pprof"

func startProfiled(ctx context.Context, s *settings) (*profiledServer, error) {
	var flags []string
	dir := s.streaming.profiles
	if dir != "" {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
		flags = []string{"--cpu-profile", filepath.Join(dir, runningProfile)}
	}
	freshet, err := startFreshet(ctx, s.binary, flags...)
	return &profiledServer{freshet, dir}, err
}

// profile runs a phase, and with -profiles leaves NAME.pprof.
func (s *profiledServer) profile(name string, phase func() error) error {
	if s.profiles == "" {
		return phase()
	}
	// What came before the phase is overwritten.
	return errors.Join(s.cutProfile(name), phase(), s.cutProfile(name))
}

// cutProfile has the server begin another profile, and names the last.
func (s *profiledServer) cutProfile(name string) error {
	err := s.command.Process.Signal(syscall.SIGUSR1)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if err = os.Rename(filepath.Join(s.profiles, runningProfile+".previous"), filepath.Join(s.profiles, name+".pprof")); err == nil {
			break
		}
	}
	return err
}

// build creates a materialized view so many times, and leaves the last.
func (s *profiledServer) build(ctx context.Context, name, query string, builds int, times *[]time.Duration) error {
	return s.profile(name+"-build", func() error {
		for range builds {
			if _, err := s.exec(ctx, "DROP MATERIALIZED VIEW IF EXISTS "+name); err != nil {
				return err
			}
			if err := s.timedExec(ctx, times, fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s", name, query)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *profiledServer) timedExec(ctx context.Context, times *[]time.Duration, sql string) error {
	return timed(times, func() error { return s.Exec(ctx, sql).Close() })
}

// rows returns a query's answer as text, in which NULL is empty.
func (s *profiledServer) rows(ctx context.Context, query string) (rows [][]string, err error) {
	result := s.ExecParams(ctx, query, nil, nil, nil, nil).Read()
	for _, values := range result.Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, result.Err
}

// timed adds the time that an action takes to a list.
func timed(times *[]time.Duration, action func() error) error {
	began := time.Now()
	err := action()
	*times = append(*times, time.Since(began))
	return err
}
