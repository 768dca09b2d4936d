// Package mcpdoor offers a bus to MCP agents as a few tools.
package mcpdoor

import (
	"log/slog"
	"net/http"

	"github.com/skillbus/skillbus/bus"
)

// Sender is who makes an MCP request.
type Sender struct {
	Client *bus.Client
	// User is the person that the sender's token stands for, or empty.
	User string
}

// Options configure the tools.
type Options struct {
	// Link gives the address of a run's page in the console. It may be nil.
	Link func(r *http.Request, run string) string
	Log  *slog.Logger
}

// Handler serves MCP over HTTP. Whoever mounts it has authenticated each request.
func Handler(sender func(*http.Request) Sender, opts Options) http.Handler {
	return http.NotFoundHandler()
}
