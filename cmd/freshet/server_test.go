package main

import (
	"strings"
	"testing"
)

// The addresses are only parsed: nothing is bound or dialled.
func TestOnlyLoopbackAddressesAreAccepted(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "127.0.0.2:5454", "[::1]:5454"} {
		if _, err := resolveLoopback(address); err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
	for _, address := range []string{"", ":5454", "0.0.0.0:5454", "[::]:5454"} {
		if _, err := resolveLoopback(address); err == nil || !strings.Contains(err.Error(), "no authentication") {
			t.Errorf("%q: got %v, want a refusal with its reason", address, err)
		}
	}
}
