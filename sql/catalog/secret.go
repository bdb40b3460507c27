package catalog

import "github.com/freshet-db/freshet/sql/ast"

// SecretValue is where a secret's value is. Its form in JSON is stored.
type SecretValue struct {
	From ast.SecretOrigin `json:"from"`
	// Text is the name of a variable, an absolute path, or the value itself, which nothing may show.
	Text string `json:"text"`
}
