package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/jsm.go/natscontext"
	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/internal/broker"
	"github.com/skillbus/skillbus/internal/wire"
)

// ErrNoBroker is in the error of Start when no NATS server answers.
var ErrNoBroker = errors.New("no NATS server answers")

func (a *App) connect(ctx context.Context) (err error) {
	log := a.roles.Log
	opts := []nats.Option{
		nats.Name("skillbus"), nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond),
		// As in the nats tool, a login that a restarted server refuses is tried again.
		nats.NoCallbacksAfterClientClose(), nats.IgnoreAuthErrorAbort(),
		// A server that has gone silent is left well within a lease, not after minutes.
		nats.PingInterval(wire.HeartbeatEvery), nats.MaxPingsOutstanding(2),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS", "cause", err) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost the NATS server; reconnecting", "cause", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("reconnected to NATS") }),
		nats.ClosedHandler(func(nc *nats.Conn) { a.fail(errors.Join(nats.ErrConnectionClosed, nc.LastError())) }),
	}
	if a.roles.Broker {
		a.Conn, err = a.embed(ctx, opts)
	} else {
		a.Conn, err = a.dial(ctx, opts)
	}
	if err != nil {
		return err
	}
	a.onClose(func() error { a.Conn.Close(); return nil })
	if !a.roles.Router || a.roles.Broker {
		return nil // clients and workers check their own login
	}
	prefix, login, err := wire.Join(a.Conn, a.cfg.Prefix)
	a.cfg.Prefix = string(prefix)
	return cmp.Or(login.Require(wire.RouterRole), err)
}

func (a *App) embed(ctx context.Context, opts []nats.Option) (_ *nats.Conn, err error) {
	config := broker.Options{Log: a.roles.Log}
	if config.Dir, err = a.cfg.Folder(); err != nil {
		return nil, err
	}
	if a.roles.Service {
		config.Listen = cmp.Or(a.cfg.Listen, "127.0.0.1:4222")
		config.User, config.Password, config.Token = a.cfg.NATS.withEnvironment().login()
	}
	b, err := broker.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	a.onClose(b.Close)
	a.URL, a.storage = b.URL(), b.Storage
	return b.Connect(opts...)
}

// dial waits for the server if the process is a service.
func (a *App) dial(ctx context.Context, opts []nats.Option) (*nats.Conn, error) {
	for told := false; ; told = true {
		nc, err := a.cfg.Dial(opts...)
		if !errors.Is(err, ErrNoBroker) || !a.roles.Service {
			return nc, err
		}
		if !told {
			a.roles.Log.Warn("waiting for the NATS server", "cause", err)
		}
		if !wire.Sleep(ctx, time.Second) {
			return nil, err
		}
	}
}

// NATS holds those of the nats tool's flags that the config file does not. They
// beat the tool's variables, which beat the context.
type NATS struct {
	User, Password, Token string
	NKey, JWT, Seed       string
	Cert, Key, CA         string
	InboxPrefix, Proxy    string
	TLSFirst              bool
	// NoContext reads no context, not even the selected one.
	NoContext bool
	// ContextLogin takes the login and the inbox prefix from the context alone.
	ContextLogin bool
}

func (n NATS) withEnvironment() NATS {
	for name, field := range map[string]*string{
		"NATS_USER": &n.User, "NATS_PASSWORD": &n.Password, "NATS_TOKEN": &n.Token,
		"NATS_NKEY": &n.NKey, "NATS_JWT": &n.JWT, "NATS_SEED": &n.Seed,
		"NATS_CERT": &n.Cert, "NATS_KEY": &n.Key, "NATS_CA": &n.CA,
		"NATS_INBOX_PREFIX": &n.InboxPrefix, "NATS_SOCKS_PROXY": &n.Proxy,
	} {
		*field = cmp.Or(*field, os.Getenv(name))
	}
	return n
}

// login follows the nats tool: a user with no password is a token.
func (n NATS) login() (user, password, token string) {
	if n.User != "" && n.Password == "" {
		return "", "", n.User
	}
	return n.User, n.Password, n.Token
}

// natsContext loads the context with the nats tool's own library, and lays the settings over it.
func (c *Config) natsContext() (*natscontext.Context, error) {
	n := c.NATS.withEnvironment()
	if n.ContextLogin {
		n = NATS{Cert: n.Cert, Key: n.Key, CA: n.CA, Proxy: n.Proxy, TLSFirst: n.TLSFirst}
	}
	user, password, token := n.login()
	over := []natscontext.Option{
		natscontext.WithServerURL(c.Server), natscontext.WithCreds(c.Creds),
		natscontext.WithUser(user), natscontext.WithPassword(password), natscontext.WithToken(token),
		natscontext.WithNKey(n.NKey), natscontext.WithUserJWT(n.JWT), natscontext.WithUserSeed(n.Seed),
		natscontext.WithCertificate(n.Cert), natscontext.WithKey(n.Key), natscontext.WithCA(n.CA),
		natscontext.WithInboxPrefix(n.InboxPrefix), natscontext.WithSocksProxy(n.Proxy),
	}
	if n.TLSFirst {
		over = append(over, natscontext.WithTLSHandshakeFirst())
	}
	if !n.NoContext && strings.HasSuffix(c.Context, ".json") {
		if _, err := os.Stat(c.Context); err != nil {
			return nil, err
		}
		return natscontext.NewFromFile(c.Context, over...)
	}
	return natscontext.New(c.Context, !n.NoContext, over...)
}

var userInfo = regexp.MustCompile(`[^/,]*@`)

// Dial connects to the configured server, once. Its errors hold no secret.
func (c *Config) Dial(opts ...nats.Option) (*nats.Conn, error) {
	settings, err := c.natsContext()
	if err != nil {
		return nil, fmt.Errorf("read the NATS context: %w", err)
	}
	if (settings.Certificate() == "") != (settings.Key() == "") {
		return nil, errors.New("a client certificate needs both --tlscert and --tlskey (NATS_CERT and NATS_KEY)")
	}
	where := userInfo.ReplaceAllString(settings.ServerURL(), "")
	nc, err := settings.Connect(opts...)
	// A proxy in front of a server that is not up accepts, and hangs up.
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" || hungUp || errors.Is(err, nats.ErrNoServers) {
		return nil, fmt.Errorf("%w at %s", ErrNoBroker, where)
	} else if err != nil {
		// A URL that does not parse is quoted, password and all.
		return nil, fmt.Errorf("connect to NATS at %s: %s", where, userInfo.ReplaceAllString(err.Error(), ""))
	}
	return nc, nil
}
