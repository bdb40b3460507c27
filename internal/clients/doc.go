// Package clients tests Freshet with real drivers: pgx, psycopg, asyncpg, node's
// pg and JDBC. Start with harness_test.go; the drivers' scripts are in testdata.
package clients
