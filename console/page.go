package console

import (
	"bytes"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/zeebo/xxh3"
)

//go:embed assets
var assets embed.FS

// pagePattern matches the root alone.
const pagePattern = "/{$}"

// contentTypes does not leave it to the machine's own table, since a browser refuses a script of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8",
	".txt": "text/plain; charset=utf-8", ".svg": "image/svg+xml", ".woff2": "font/woff2",
}

// pageRoutes has a handler for each of the page's files, by pattern.
func pageRoutes() map[string]http.HandlerFunc {
	routes := map[string]http.HandlerFunc{}
	files, _ := assets.ReadDir("assets") // It is embedded.
	for _, file := range files {
		name := "assets/" + file.Name()
		pattern := "/" + name
		if file.Name() == "index.html" {
			pattern = pagePattern
		}
		routes[pattern] = func(w http.ResponseWriter, r *http.Request) {
			content, _ := assets.ReadFile(name)
			w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
			w.Header().Set("Cache-Control", "no-cache")
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, xxh3.Hash(content)))
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
		}
	}
	return routes
}
