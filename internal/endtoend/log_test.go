package endtoend

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestAJSONLogHasOnlyRecordsAndNoSQL(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	Contains(t, Freshet(t, dir, "serve", "--log-level", "loud").Exits(1).Stderr.String(), "debug, info, warn or error")
	Contains(t, Freshet(t, dir, "demo", "--log-format", "xml").Exits(1).Stderr.String(), "text or json")
	p := Freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-format", "json", "--log-level", "debug")
	response, err := http.Get(p.Stderr.Await(t, `"msg":"ready".*"http":"([^"]+)"`)[1] + "/v1/subscribe?sql=SELECT+hush")
	Check(t, err)
	Check(t, response.Body.Close())
	p.Stderr.Await(t, `"msg":"http request","method":"GET","path":"/v1/subscribe","status":400`)
	for line := range strings.Lines(p.Signal(os.Interrupt).Exits(0).Stderr.String()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "hush") {
			t.Errorf("the log has %s", line)
		}
	}
}
