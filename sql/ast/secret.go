package ast

// SetSecret is CREATE SECRET or ALTER SECRET. A value is masked in the statement's text.
type SetSecret struct {
	Create
	Alter bool
	From  SecretOrigin
	// Given is the value, the name of the variable or the path of the file.
	Given string
}

// SecretOrigin is where a secret's value is. Its values are stored.
type SecretOrigin string

// The origins of a secret.
const (
	FromValue SecretOrigin = "value"
	FromEnv   SecretOrigin = "env"
	FromFile  SecretOrigin = "file"
)
