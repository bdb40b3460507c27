package credential

import (
	"strings"
	"testing"
)

func TestWhatOpensAURLIsMasked(t *testing.T) {
	for _, url := range []string{
		"postgres://me:SECRET@db/shop?sslmode=require&password=SECRET",
		"https://api.example.com/x?key=SECRET&page=2&api-key=SECRET&sig=SECRET&design=plain",
		"https://api.example.com/x?page=2&X-Amz-Credential=SECRET&access_token=SECRET",
	} {
		if got, want := ConcealURLs(url), strings.ReplaceAll(url, "SECRET", Mask); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
