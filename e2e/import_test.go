//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/importer"
)

const shopAPI = `
openapi: 3.1.0
info: {title: Shop}
security: [{token: []}]
components: {securitySchemes: {token: {type: http, scheme: bearer}}}
paths:
  /orders/{orderId}:
    parameters: [{name: orderId, in: path, required: true, schema: {type: integer}}]
    get: {operationId: trackOrder, summary: Track an order and its parcel}
    delete: {operationId: cancelOrder, summary: Cancel an order}
`

func TestFromAnAPIToARoutedSkill(t *testing.T) {
	m := newMachine(t)
	var deletes atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/openapi.yaml":
			fmt.Fprint(w, shopAPI)
		case r.Header.Get("Authorization") != "Bearer hunter2" || len(r.Header.Get("Idempotency-Key")) != 32:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodDelete:
			deletes.Add(1)
			w.WriteHeader(http.StatusBadGateway)
		default:
			fmt.Fprintf(w, `{"shipped":%q}`, r.URL.Path)
		}
	}))
	defer shop.Close()
	m.skillbus(0, "skills", "import", shop.URL+"/openapi.yaml", "-o", "shop").says("SHOP_TOKEN", "loaded  shop/track_order", "loaded  shop/cancel_order")
	m.skillbus(1, "run", "--skills", "shop", "Track order 42").says("SHOP_TOKEN is not set")
	m.env = append(m.env, "SHOP_TOKEN=hunter2")
	m.skillbus(0, "run", "--skills", "shop", "Track order 42").says("shipped: /orders/42")
	expect(t, bus.NeedsApproval, m.skillbus(3, "run", "--skills", "shop", "--json", "Cancel order 42").run())
	expect(t, bus.NeedsReview, m.skillbus(3, "run", "--skills", "shop", "--json", "--yes", "Cancel order 43").run())
	if deletes.Load() != 1 {
		t.Errorf("the order was canceled %d times", deletes.Load())
	}
}

func TestFromAnMCPURLToARoutedSkill(t *testing.T) {
	m := newMachine(t)
	type number struct {
		Number int `json:"number"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "sums"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "doubleNumber", Description: "Doubles a number, signed in as hunter2.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in number) (*mcp.CallToolResult, number, error) {
			return nil, number{2 * in.Number}, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer web.Close()
	m.skillbus(1, "skills", "import", web.URL, "-o", "sums").says("401")
	report := decode[importer.Report](m.skillbus(0, "skills", "import", web.URL, "-o", "sums", "-H", "Authorization: Bearer hunter2", "--trusted", "--json"))
	if manifest := strings.Join(m.lines(report.Skills[0].Path), ""); manifest == "" || strings.Contains(manifest, "hunter2") {
		t.Errorf("the manifest is %s", manifest)
	}
	m.env = append(m.env, report.Env[0]+"=hunter2")
	m.skillbus(0, "run", "--skills", "sums", "Double the number 21").says("number: 42")
}

func TestImportRefusals(t *testing.T) {
	m := newMachine(t)
	m.write("tools.json", `[{"description":"Has no name."}]`)
	m.skillbus(1, "skills", "import", "tools.json", "-o", "out").says("skipped", "it has no name")
	m.skillbus(1, "skills", "import", "missing.yaml", "-o", "out").says("no file or folder")
	m.skillbus(1, "skills", "import", "-o", "out", "--", "sh", "-c", "echo no licence >&2").says("no licence")
	m.skillbus(2, "skills", "import", "-o", "out").says("name a file")
	m.skillbus(2, "skills", "import", "tools.json", "tools.json", "-o", "out").says("one source")
	m.skillbus(2, "skills", "import", "tools.json", "-o", "tools.json").says("is a file")
	if _, err := os.Stat(m.path("out")); err == nil {
		t.Error("a failed import left a folder")
	}
}

func TestRealMCPServers(t *testing.T) {
	for _, server := range []string{"mcp-server-time", "mcp-server-filesystem"} {
		if _, err := exec.LookPath(server); err != nil && os.Getenv("CI") == "" {
			t.Skip(server + " is not installed")
		}
	}
	m := newMachine(t).withEncoder()
	m.write("files/notes.txt", "buy milk")
	m.skillbus(0, "skills", "import", "mcp-server-time --local-timezone UTC", "-o", "pack/time", "--trusted").says("time/get_current_time")
	m.skillbus(0, "skills", "import", "-o", "pack/disk", "--trusted", "--", "mcp-server-filesystem", "files").says("disk/read_text_file")

	m.skillbus(0, "run", "--skills", "pack", "What is the current time in Tokyo?").says("time/get_current_time", "+09:00")
	m.skillbus(0, "run", "--skills", "pack", "Read the text file notes.txt").says("buy milk")
	resume := m.skillbus(3, "run", "--skills", "pack", `Create a directory "drafts"`).resume()
	if _, err := os.Stat(m.path("files/drafts")); err == nil {
		t.Fatal("the directory was made without an approval")
	}
	m.exec(0, "sh", "-c", resume)
	if _, err := os.Stat(m.path("files/drafts")); err != nil {
		t.Error(err)
	}
}
