package functions

import "slices"

// mysqlOverloads are what package mysql calls for the functions that it cannot
// spell out with PostgreSQL's. They are not in the reference, and their oracle
// is MySQL.
var mysqlOverloads = func() map[string][]*Function {
	byName := map[string][]*Function{}
	for _, f := range slices.Concat(mysqlNumberFunctions(), mysqlStringFunctions(), mysqlDatetimeFunctions()) {
		f.explainFailures(f.spellCall)
		byName["mysql_"+f.Name] = append(byName["mysql_"+f.Name], f)
	}
	return byName
}()

// overloadsOf returns the functions with a name, in either dialect.
func overloadsOf(name string) []*Function {
	if named := overloads[name]; named != nil {
		return named
	}
	return mysqlOverloads[name]
}
