package catalog

// Service is where a function in LANGUAGE http sends its calls. Its form in JSON is stored.
type Service struct {
	// Address and Options have the passwords that the function's statement hides.
	Address string            `json:"address"`
	Options map[string]string `json:"options,omitempty"`
	// Secrets has the secret behind each of the other options.
	Secrets map[string]ID `json:"secrets,omitempty"`
}
