package engine

import (
	"testing"
	"time"
)

func TestAutomaticTimestampsKeepTheInstantWhenClocksGoBack(t *testing.T) {
	// In New York, 01:30 comes twice on this day, and this is the first time.
	now := time.Date(2030, 11, 3, 5, 30, 0, 999_999_000, time.UTC)
	c := connect(t, openEngine(t, Options{Testing: Testing{Now: now.UnixMicro}}))
	c.run("SET TimeZone = 'America/New_York'; SET dialect = 'mysql'")
	c.run("CREATE TABLE t (n INT, made TIMESTAMP DEFAULT CURRENT_TIMESTAMP, edited TIMESTAMP(3) NULL ON UPDATE NOW(3), wall DATETIME ON UPDATE NOW())")
	c.run("SET dialect = 'postgres'")
	c.run("INSERT INTO t (n) VALUES (1), (2); UPDATE t SET n = 1")
	c.expect("SELECT made::text, edited::text, wall::text FROM t WHERE edited IS NOT NULL",
		"2030-11-03 01:30:00-04|2030-11-03 01:30:00.999-04|2030-11-03 01:30:00")
}

func TestTheSettingsThatPgDumpMakesAreAccepted(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`SET check_function_bodies = false; SET xmloption = content; SET row_security = off;
		SET default_tablespace = ''; SET default_table_access_method = heap`)
	c.expect("SHOW check_function_bodies", "on")
}
