// Package release tests Freshet as it is installed outside the checkout: from
// the archive, by go install, and as a library. make installed runs it.
package release
