package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

// withCPUProfile calls run, and writes a profile of it unless the path is empty.
// SIGUSR1 moves the profile so far to path.previous, and begins another.
func withCPUProfile(path string, run func() error) error {
	if path == "" {
		return run()
	}
	stop, err := startProfile(path)
	if err != nil {
		return fmt.Errorf("--cpu-profile: %w", err)
	}
	cuts, ended := make(chan os.Signal, 1), make(chan error)
	signal.Notify(cuts, syscall.SIGUSR1)
	defer signal.Stop(cuts)
	go func() { ended <- run() }()
	for {
		select {
		case err := <-ended:
			return errors.Join(err, stop())
		case <-cuts:
			if err = errors.Join(stop(), os.Rename(path, path+".previous")); err == nil {
				stop, err = startProfile(path)
			}
			if err != nil {
				fmt.Fprintln(os.Stderr, "freshet: --cpu-profile has stopped:", err)
				return <-ended
			}
		}
	}
}

func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}
