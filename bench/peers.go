package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// cacheDir returns a directory that outlasts the run, for peers and generated inputs.
func cacheDir(elements ...string) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(append([]string{root, "freshet-bench"}, elements...)...)
	return dir, os.MkdirAll(dir, 0o755)
}

// installPeer returns the prefix of an environment with a package of conda-forge,
// such as "duckdb-cli" or "apache-flink=2.1". It is installed on first use.
func installPeer(ctx context.Context, condaPackage string) (prefix string, err error) {
	peers, err := cacheDir("peers")
	if err != nil {
		return "", err
	}
	// Java's class path and conda's scripts are happier without an equals sign.
	prefix = filepath.Join(peers, strings.ReplaceAll(condaPackage, "=", "-"))
	// An installation that was cut short has no mark, and is made again.
	mark := filepath.Join(prefix, ".installed")
	if _, err := os.Stat(mark); err == nil {
		return prefix, nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", fmt.Errorf("%s comes from conda-forge: install micromamba", condaPackage)
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "installing %s into %s\n", condaPackage, prefix)
	if output, err := exec.CommandContext(ctx, "micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", condaPackage).CombinedOutput(); err != nil {
		return "", fmt.Errorf("installing %s: %w\n%s", condaPackage, err, output)
	}
	return prefix, os.WriteFile(mark, nil, 0o644)
}
