// Package freshet runs a Freshet database inside a Go program: SQL views that
// stay correct as their inputs change, with no server.
//
// [Open] a [DB], run statements with [DB.Exec], read with [Query], load with
// [Append] and follow changes with [Subscribe]. [Options] adds Go functions,
// sources and sinks. Package freshettest tests a view against a timed sequence
// of changes.
//
// # Values
//
// Parameters, results, appended rows and the arguments of functions share one mapping:
//
//	boolean                     bool
//	smallint, integer, bigint   any integer type that holds the value
//	real, double precision      float32, float64
//	numeric                     Numeric; an integer type; the nearest float64
//	bytea                       []byte
//	date, timestamp[tz]         time.Time, read in UTC
//	interval                    Interval; time.Duration if it has no months
//	time                        time.Duration since midnight
//	uuid                        [16]byte
//	json, jsonb                 json.RawMessage; a struct or map, through encoding/json
//	vector                      []float32, []float64
//	arrays                      slices, nested for each further dimension
//	any type                    string, as its text; any; a driver.Valuer or sql.Scanner
//	NULL                        a nil pointer, slice, map or interface
//
// A value that does not fit is an error. The only rounding is that of SQL itself:
// to a column's declared precision, of times to the microsecond, and of a
// vector's elements to float32.
//
// # Rows
//
// The type of a row is a struct, a [Row], or for one column any type above.
// An exported field stands for the column named by its `db` tag, or else by its
// name in snake case: UserID is user_id. The tag "-" leaves a field out, and the
// fields of an embedded struct count as the outer one's. Each column that is
// read needs a field.
package freshet
