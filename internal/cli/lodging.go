package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/skillbus/skillbus/internal/app"
	"github.com/skillbus/skillbus/internal/broker"
)

// lodging is the link of a command that stays for long. If it has to start its own
// bus, it serves the data folder on a loopback port, so that other commands can
// join it. If it has joined another's, it finds a bus anew once that one has gone.
type lodging struct {
	flags *clientFlags
	t     *terminal
	// routing waits for the encoder's download, which an MCP client would not.
	routing bool

	mu   sync.Mutex
	link *link
	// joined is the folder whose broker the link is a guest of, or empty.
	joined string
	leave  func()
}

// reach gives a link that is good now. It takes over a folder only when it is
// needed, which leaves a `skillbus serve` free to restart.
func (h *lodging) reach(ctx context.Context) (*link, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.link != nil && (h.joined == "" || broker.Address(h.joined) == h.link.cfg.Server) {
		return h.link, nil
	}
	h.vacate()
	opened, leaving, left := make(chan *link), make(chan struct{}), make(chan error, 1)
	go func() {
		left <- h.open(ctx, func(l *link) error {
			opened <- l
			<-leaving
			return nil
		})
	}()
	select {
	case err := <-left:
		return nil, err
	case h.link = <-opened:
	}
	h.leave = func() {
		close(leaving)
		if err := <-left; err != nil {
			h.t.warnf("warning: %v", err)
		}
	}
	if dir, err := h.link.cfg.Folder(); err == nil && !h.link.own && h.link.cfg.Server != "" && broker.Address(dir) == h.link.cfg.Server {
		h.joined = dir
	}
	return h.link, nil
}

const anyLocalPort = "127.0.0.1:0"

var errNoBus = errors.New("no bus is running")

// open calls use with a link to a running bus, or else to one that it serves.
func (h *lodging) open(ctx context.Context, use func(*link) error) error {
	if h.flags.Data != "" {
		if err := os.MkdirAll(h.flags.Data, 0o700); err != nil {
			return fmt.Errorf("make the data folder: %w", err)
		}
	}
	cfg, err := h.flags.load(&h.flags.callerFlags)
	if err != nil {
		return err
	}
	dir, _ := cfg.Folder() // with says so, if it needs one
	for again := true; ; again = false {
		err := h.flags.with(ctx, h.t, app.Roles{}, func(l *link) error {
			if cfg = l.cfg; l.own {
				return errNoBus
			}
			return use(l)
		})
		if errors.Is(err, errNoBus) {
			cfg.Listen, cfg.Metrics = anyLocalPort, ""
			err = h.flags.use(ctx, h.t, cfg, app.Roles{Broker: true, Router: true, Worker: true, Service: true, Routing: h.routing}, use)
		}
		// Of two that start at once, the slower finds the folder served, and joins.
		if err == nil || !again || broker.Address(dir) == "" {
			return err
		}
	}
}

func (h *lodging) vacate() {
	if h.link != nil {
		h.leave()
	}
	h.link, h.joined = nil, ""
}

// close lets the running steps of its own bus finish.
func (h *lodging) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.vacate()
}
