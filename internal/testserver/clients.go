package testserver

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Python returns the command line of a Python that has the given modules:
// FRESHET_TEST_PYTHON, or else python3.
func Python(tb testing.TB, modules ...string) []string {
	tb.Helper()
	return pythonOf(tb, "FRESHET_TEST_PYTHON", modules)
}

// LakePython is Python for the readers and writers of data files, such as
// deltalake and pyarrow: FRESHET_TEST_LAKE_PYTHON, or else python3.
func LakePython(tb testing.TB, modules ...string) []string {
	tb.Helper()
	return pythonOf(tb, "FRESHET_TEST_LAKE_PYTHON", modules)
}

func pythonOf(tb testing.TB, variable string, modules []string) []string {
	tb.Helper()
	python := cmp.Or(os.Getenv(variable), "python3")
	const probe = "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	if exec.Command(python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		require(tb, fmt.Errorf("%s with %s is %w: set %s to a Python that has them", python, strings.Join(modules, " and "), ErrNotInstalled, variable))
	}
	return []string{python, "-B", "-u"}
}

// Node returns the command line of a Node.js that finds the pg package through NODE_PATH.
func Node(tb testing.TB) []string {
	tb.Helper()
	if exec.Command("node", "-e", "require.resolve('pg')").Run() != nil {
		require(tb, fmt.Errorf("node with pg is %w: run npm install --prefix DIR pg, and set NODE_PATH to DIR/node_modules", ErrNotInstalled))
	}
	return []string{"node"}
}

// Java returns the command line that runs a source file with PostgreSQL's JDBC
// driver: FRESHET_TEST_JDBC, or else Debian's.
func Java(tb testing.TB) []string {
	tb.Helper()
	jar := cmp.Or(os.Getenv("FRESHET_TEST_JDBC"), "/usr/share/java/postgresql.jar")
	if _, err := os.Stat(jar); err != nil {
		require(tb, fmt.Errorf("%s is %w: apt-get install libpostgresql-jdbc-java, or set FRESHET_TEST_JDBC", jar, ErrNotInstalled))
	}
	if _, err := exec.LookPath("javac"); err != nil {
		require(tb, fmt.Errorf("a JDK is %w: apt-get install default-jdk-headless", ErrNotInstalled))
	}
	return []string{"java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp", jar}
}
