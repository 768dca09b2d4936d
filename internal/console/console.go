// Package console is the web pages for people: plain files that run in the browser,
// and reach the bus only through the gateway's API.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

//go:embed web
var web embed.FS

// RunPath is the address of a run's page, from the console's root. It names the
// caller, since the approver who opens it may be of another team.
func RunPath(caller, id string) string {
	return "/#/run?id=" + url.QueryEscape(id) + "&caller=" + caller
}

// contentTypes does not trust the system's table, which on Windows may call a script text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// Handler serves the files, which hold no data and so need no token. A browser
// keeps each for as long as its content is the same.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := "web" + r.URL.Path
		if strings.HasSuffix(name, "/") {
			name += "index.html"
		}
		content, err := fs.ReadFile(web, name)
		if err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
}
