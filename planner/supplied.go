package planner

import "github.com/freshet-db/freshet/planner/internal/bind"

// IsBuiltInFunction reports whether a call of a name means something in every database.
func IsBuiltInFunction(name string) bool { return bind.IsBuiltIn(name) }
