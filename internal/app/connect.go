package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"

	"github.com/skillbus/skillbus/internal/broker"
	"github.com/skillbus/skillbus/internal/wire"
)

// ErrNoBroker is in the error of Start when no NATS server answers.
var ErrNoBroker = errors.New("no NATS server answers")

func (a *App) connect(ctx context.Context) (err error) {
	log := a.roles.Log
	opts := []nats.Option{
		nats.Name("skillbus"), nats.MaxReconnects(-1), nats.ReconnectWait(500 * time.Millisecond),
		nats.NoCallbacksAfterClientClose(),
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
	if err == nil {
		a.onClose(func() error { a.Conn.Close(); return nil })
	}
	return err
}

// login reads the environment as the nats tool does: a user alone is a token.
func login() (user, password, token string) {
	user, password, token = os.Getenv("NATS_USER"), os.Getenv("NATS_PASSWORD"), os.Getenv("NATS_TOKEN")
	if user == "" || password == "" {
		return "", "", cmp.Or(token, user)
	}
	return user, password, ""
}

func (a *App) embed(ctx context.Context, opts []nats.Option) (_ *nats.Conn, err error) {
	config := broker.Options{Log: a.roles.Log}
	if config.Dir, err = a.cfg.Folder(); err != nil {
		return nil, err
	}
	if a.roles.Service {
		config.Listen = cmp.Or(a.cfg.Listen, "127.0.0.1:4222")
		config.User, config.Password, config.Token = login()
	}
	b, err := broker.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	a.onClose(b.Close)
	a.URL, a.storage = b.URL(), b.Storage
	return b.Connect(opts...)
}

var userInfo = regexp.MustCompile(`[^/,]*@`)

// dial connects by the selected context, which the config and the environment override.
func (a *App) dial(ctx context.Context, opts []nats.Option) (*nats.Conn, error) {
	more, err := a.cfg.natsOptions()
	if err != nil {
		return nil, err
	}
	where := cmp.Or(userInfo.ReplaceAllString(a.cfg.Server, ""), "the default address or the selected context's")
	for told := false; ; told = true {
		nc, _, err := natscontext.Connect(a.cfg.Context, append(opts, more...)...)
		if _, unreachable := errors.AsType[*net.OpError](err); unreachable || errors.Is(err, nats.ErrNoServers) {
			err = fmt.Errorf("%w at %s", ErrNoBroker, where)
		} else if err != nil {
			// A URL that does not parse is quoted, password and all.
			return nil, fmt.Errorf("connect to NATS at %s: %s", where, userInfo.ReplaceAllString(err.Error(), ""))
		}
		if err == nil || !a.roles.Service {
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

func (c *Config) natsOptions() ([]nats.Option, error) {
	var opts []nats.Option
	if c.Server != "" {
		opts = append(opts, func(o *nats.Options) error {
			o.Url, o.Servers = "", strings.Fields(strings.ReplaceAll(c.Server, ",", " "))
			return nil
		})
	}
	if user, password, token := login(); user != "" || token != "" {
		opts = append(opts, nats.UserInfo(user, password), nats.Token(token))
	}
	if c.Creds != "" {
		opts = append(opts, nats.UserCredentials(c.Creds))
	}
	if seed := os.Getenv("NATS_NKEY"); seed != "" {
		opt, err := nats.NkeyOptionFromSeed(seed)
		if err != nil {
			return nil, fmt.Errorf("NATS_NKEY: %w", err)
		}
		opts = append(opts, opt)
	}
	if cert := os.Getenv("NATS_CERT"); cert != "" {
		opts = append(opts, nats.ClientCert(cert, os.Getenv("NATS_KEY")))
	}
	if ca := os.Getenv("NATS_CA"); ca != "" {
		opts = append(opts, nats.RootCAs(ca))
	}
	return opts, nil
}
