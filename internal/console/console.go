// Package console is the web pages for people: plain files that run in the browser,
// and reach the bus only through the gateway's API.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"net/url"
	"path"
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

// Handler serves the files, which hold no data and so need no token. The page names
// the others in a folder that changes with their content, so a browser fetches them once.
func Handler() http.Handler {
	files, digest := map[string][]byte{}, sha256.New()
	entries, _ := web.ReadDir("web") // embedded files cannot fail to be read
	for _, entry := range entries {
		files[entry.Name()], _ = web.ReadFile("web/" + entry.Name())
		digest.Write(files[entry.Name()])
	}
	folder := fmt.Sprintf("/%.8x/", digest.Sum(nil))
	mux := http.NewServeMux()
	for name, content := range files {
		pattern, caching := folder+name, "max-age=31536000, immutable"
		if name == "index.html" {
			pattern, caching, content = "/{$}", "no-cache", bytes.ReplaceAll(content, []byte(`"./`), []byte(`".`+folder))
		}
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
			w.Header().Set("Cache-Control", caching)
			_, _ = w.Write(content) // a client that has gone cannot be told
		})
	}
	return mux
}
