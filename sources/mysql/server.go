package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// server is the state of a MySQL at some moment.
type server struct {
	variables map[string]string
	// executed is every transaction, and purged those that are no longer in the log.
	executed, purged gtids
	// logged, unless empty, lists the only databases that are in the log, and unlogged some that are not.
	logged, unlogged string
}

// required has the settings without which the log does not spell out each change, and how to make them.
var required = []struct{ name, value, remedy string }{
	{"log_bin", "ON", "Start it with --log-bin"},
	{"gtid_mode", "ON", "Start it with --gtid-mode=ON --enforce-gtid-consistency=ON"},
	{"binlog_format", "ROW", "Run SET PERSIST binlog_format = ROW there"},
	{"binlog_row_image", "FULL", "Run SET PERSIST binlog_row_image = FULL there"},
	{"binlog_row_value_options", "", "Run SET PERSIST binlog_row_value_options = '' there"},
	{"log_replica_updates", "ON", "Start it with --log-replica-updates"},
}

func (c *conn) server(ctx context.Context) (s server, err error) {
	names := []string{"'version'", "'lower_case_table_names'", "'binlog_row_metadata'", "'innodb_native_foreign_keys'"}
	for _, setting := range required {
		names = append(names, literal(setting.name))
	}
	rows, err := c.query(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ("+strings.Join(names, ", ")+")")
	if err != nil {
		return s, err
	}
	s.variables = map[string]string{}
	for _, row := range rows {
		s.variables[row[0]] = row[1]
	}
	if version := s.variables["version"]; strings.Contains(version, "MariaDB") || strings.HasPrefix(version, "5.") {
		return s, sqlerr.Unsupported("a source on version %s", version).WithHint("It needs MySQL 8.0.17 or later.")
	}
	// The statement was renamed in MySQL 8.2. It needs a privilege that a source can do without.
	for _, statement := range []string{"SHOW BINARY LOG STATUS", "SHOW MASTER STATUS"} {
		if rows, _ := c.query(ctx, statement); len(rows) > 0 {
			s.logged, s.unlogged = rows[0][2], rows[0][3]
			break
		}
	}
	if s.purged, err = c.gtids(ctx, purged); err == nil {
		s.executed, err = c.gtids(ctx, executed)
	}
	return s, err
}

func (s server) checkFollowable() error {
	for _, setting := range required {
		if value, known := s.variables[setting.name]; known && value != setting.value {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "MySQL's %s is %s, and following changes needs '%s'", setting.name, value, setting.value).
				WithHint("%s, or read the table once with mode = 'static'.", setting.remedy)
		}
	}
	return nil
}

func (s server) logs(database string) bool {
	if s.logged != "" {
		return slices.Contains(strings.Split(s.logged, ","), database)
	}
	return !slices.Contains(strings.Split(s.unlogged, ","), database)
}

func (s server) foldsCase() bool { return s.variables["lower_case_table_names"] != "0" }

// logsCascades reports whether the rows that a foreign key changes are in the log, as they can be since MySQL 9.6.
func (s server) logsCascades() bool { return s.variables["innodb_native_foreign_keys"] == "OFF" }
