package sqlerr

import (
	"errors"
	"strings"
)

// IsWarning reports whether an error has a SQLSTATE of class 01, which ends no statement.
func IsWarning(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && strings.HasPrefix(string(e.Code), "01")
}
