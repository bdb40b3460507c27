package testbinary

import (
	"path/filepath"
	"syscall"
)

// Backup takes a backup into a new directory, and returns that.
func (s Server) Backup() string {
	s.T.Helper()
	backup := filepath.Join(s.T.TempDir(), "backup")
	Freshet(s.T, "", "backup", "--url", string(s.Database), backup).Exits(0)
	return backup
}

// Restored starts another server in the same working directory, from a backup.
func (s Server) Restored(backup string) Server {
	s.T.Helper()
	data := filepath.Join(s.T.TempDir(), "data")
	Freshet(s.T, "", "restore", backup, "--data", data).Exits(0)
	return Serve(s.T, s.Cmd.Dir, "--data", data)
}

// Stop is SIGTERM, which must end the server cleanly.
func (s Server) Stop() {
	s.T.Helper()
	s.Signal(syscall.SIGTERM).Exits(0)
}

// Refuses ends the test unless sql fails with a message that has all the parts.
func (c Connection) Refuses(sql string, parts ...string) {
	c.T.Helper()
	_, err := c.Try(sql)
	if err == nil {
		c.T.Fatalf("%s succeeded", sql)
	}
	Contains(c.T, err.Error(), parts...)
}
