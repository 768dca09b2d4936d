package mcpdoor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillbus/skillbus/internal/wire"
)

// Options configure the tools.
type Options struct {
	// Link gives the address of a run's page in the console. It may be nil. The
	// agent reads it, so it must hold no token.
	Link func(r *http.Request, run string) string
	Log  *slog.Logger
}

// Handler serves MCP over HTTP. Whoever mounts it has authenticated each request
// by its bearer token, and a session belongs to the token that opened it.
func Handler(sender func(*http.Request) Sender, opts Options) http.Handler {
	return newDoor().handler(sender, opts)
}

func (d *door) handler(sender func(*http.Request) Sender, opts Options) http.Handler {
	server := func(*http.Request) *mcp.Server { return d.server }
	// A page that rebinds a name has no token, and the SDK's check of the host would refuse a local proxy.
	settings := mcp.StreamableHTTPOptions{Logger: opts.Log, DisableLocalhostProtection: true, MaxRequestBodyBytes: 2 * wire.MaxRequestBytes}
	older, newer := settings, settings
	older.SessionTimeout = d.idle
	newer.Stateless, newer.JSONResponse = true, true
	withSessions, without := mcp.NewStreamableHTTPHandler(server, &older), mcp.NewStreamableHTTPHandler(server, &newer)

	var arrivals arrivals
	identify := func(ctx context.Context, token string, r *http.Request) (*auth.TokenInfo, error) {
		digest := sha256.Sum256([]byte(token))
		owner, from := hex.EncodeToString(digest[:]), sender(r)
		client := r.Header.Get("Mcp-Session-Id")
		if isSessionless(r) {
			client = arrivals.client(owner, r.Header.Get("Mcp-Method"))
		}
		// The SDK tells a tool nothing of the message's id, so keep what it reads.
		var body bytes.Buffer
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(r.Body, &body), r.Body}
		o := &origin{
			sender:    func(context.Context) (Sender, error) { return from, nil },
			message:   func() string { return messageName(client, body.Bytes()) },
			connected: ctx,
		}
		if opts.Link != nil {
			o.link = func(run string) string { return opts.Link(r, run) }
		}
		return o.token(owner), nil
	}
	return auth.RequireBearerToken(identify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodGet: // it asks for a stream of the server's own messages, and there are none
				w.Header().Set("Allow", "POST, DELETE")
				http.Error(w, "this is an MCP endpoint; send it a POST", http.StatusMethodNotAllowed)
			case isSessionless(r):
				without.ServeHTTP(w, r)
			default:
				withSessions.ServeHTTP(w, r)
			}
		}))
}

func isSessionless(r *http.Request) bool { return r.Header.Get("Mcp-Protocol-Version") >= sessionless }

func messageName(client string, body []byte) string {
	var message struct {
		ID json.RawMessage `json:"id"`
	}
	if json.Unmarshal(body, &message) != nil { // a batch
		return ""
	}
	return fmt.Sprintf("%s %x", client, sha256.Sum256(message.ID))
}

// arrivals tells apart the sessionless clients that use one token in turn, each of
// which counts its messages from the start. A new one shows itself by asking
// about the server or its tools.
type arrivals struct {
	mu    sync.Mutex
	count map[string]int
}

func (a *arrivals) client(owner, method string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.count == nil {
		a.count = map[string]int{}
	}
	if method != "tools/call" {
		a.count[owner]++
	}
	return fmt.Sprint(owner, " ", a.count[owner])
}
