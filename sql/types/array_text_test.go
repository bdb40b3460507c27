package types

import (
	"fmt"
	"testing"
	"time"
)

// A leading space keeps a list from being taken for a plain one.
func TestPlainListsOfIntegersAreReadLikeOthers(t *testing.T) {
	read := func(element Kind, text string) string {
		v := Vector{Type: ArrayOf(Of(element))}
		if v.AppendText([]byte(text), time.UTC) != nil {
			return "refused"
		}
		return fmt.Sprintf("%x", v.Bytes(0))
	}
	plain := 0
	for _, element := range []Kind{Int2, Int4, Int8, Numeric, Text} {
		for _, text := range []string{
			"{0}", "{1,22,007}", "{32767}", "{1,32768}", "{2147483648}", "{999999999999999999}", "{9223372036854775807}", "{18446744073709551617}",
			"{}", "{", "}", "{,}", "{1,}", "{,1}", "{1,,2}", "{1}}", "{1}2}", "{1},{2}", "{{1}}", "{1 2}", "{-1}", "{1,NULL}", "{1.5}", "{1",
		} {
			if got, want := read(element, text), read(element, " "+text); got != want {
				t.Errorf("%s as %s[]: got %s, want %s", text, element, got, want)
			}
			if _, ok := plainIntegerList(text, element); ok {
				plain++
			}
		}
	}
	if plain != 13 {
		t.Errorf("%d lists were plain", plain)
	}
}
