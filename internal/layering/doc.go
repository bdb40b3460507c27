// Package layering has no code. Its test holds the other packages to the
// imports that docs/architecture.md allows them.
package layering
