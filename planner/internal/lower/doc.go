// Package lower turns a logical plan into the physical one: column ids become
// positions, and projections and filters become Maps or vanish into the
// operators beside them. It decides nothing else. Start with node.go.
package lower
