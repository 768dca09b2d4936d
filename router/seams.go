package router

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/tracing"
)

// These interfaces, with JetStream's own, let the simulation run the loop with no broker.

// conn is what a router uses of a *nats.Conn. The whole is r.js.Conn().
type conn interface {
	Publish(subject string, data []byte) error
	PublishMsg(*nats.Msg) error
	Subscribe(subject string, handle nats.MsgHandler) (*nats.Subscription, error)
	QueueSubscribe(subject, queue string, handle nats.MsgHandler) (*nats.Subscription, error)
	Flush() error
	FlushTimeout(time.Duration) error
	IsConnected() bool
	Stats() nats.Statistics
}

// writer is a wire.Writer.
type writer interface {
	Publish(context.Context, *nats.Msg) (*jetstream.PubAck, error)
}

// writers are those of the streams that every run is written to.
type writers struct{ requests, trace, results writer }

// notary signs and checks records.
type notary interface {
	append(chain tracing.Chain, at time.Time, body json.RawMessage) (tracing.Record, tracing.Chain)
	follow(tracing.Chain, *tracing.Record) (tracing.Chain, error)
}

type signing struct{ signer *tracing.Signer }

func (s signing) append(chain tracing.Chain, at time.Time, body json.RawMessage) (tracing.Record, tracing.Chain) {
	return chain.Append(s.signer, at, body)
}

func (signing) follow(chain tracing.Chain, record *tracing.Record) (tracing.Chain, error) {
	return chain.Follow(record)
}
