// Package sqllogictest runs scripts in SQLite's sqllogictest format over
// PostgreSQL's protocol, against an embedded server, another Freshet or a real
// PostgreSQL. A query can run as written, as a materialized view, or as a view
// that is maintained while its tables fill, so one script checks all three.
// Start at Parse and Run. The project's own scripts are in testdata.
package sqllogictest
