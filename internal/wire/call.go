package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/skillbus/skillbus/internal/jsonx"
)

// Fault is a router's refusal.
type Fault struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (f *Fault) Error() string { return f.Message }

// Unavailable is the code of the one fault that may pass.
const Unavailable = "unavailable"

// Refusal is the body of a reply that carries a fault.
type Refusal struct {
	Error Fault `json:"error"`
}

// Reply is the message that carries a fault. The headers are those of NATS
// services, and tell it from a run that has an error of its own.
func (f Fault) Reply(subject string) *nats.Msg {
	return &nats.Msg{
		Subject: subject, Data: jsonx.Must(Refusal{f}),
		Header: nats.Header{micro.ErrorCodeHeader: {f.Code}, micro.ErrorHeader: {f.Code}},
	}
}

// CallTimeout bounds one request to a router.
const CallTimeout = 10 * time.Second

// Call sends one request to a router. Its error is a *Fault if a router refused,
// or with the code Unavailable if none answered.
func Call[Out, In any](ctx context.Context, nc *nats.Conn, subject string, in In) (Out, error) {
	return CallWithin[Out](ctx, nc, subject, in, CallTimeout)
}

// CallWithin is Call with another timeout.
func CallWithin[Out, In any](ctx context.Context, nc *nats.Conn, subject string, in In, timeout time.Duration) (Out, error) {
	var out Out
	data, err := jsonx.Marshal(in)
	if err != nil {
		return out, err
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	msg, err := nc.RequestWithContext(bounded, subject, data)
	switch {
	case err == nil:
		return Decode[Out](msg)
	case ctx.Err() != nil:
		return out, ctx.Err()
	case nc.IsClosed(), len(data) > int(nc.MaxPayload()):
		return out, err
	}
	return out, &Fault{Unavailable, fmt.Sprintf("no router answered on %s: %v", subject, err)}
}

// Decode reads a router's reply, or returns its *Fault.
func Decode[Out any](msg *nats.Msg) (Out, error) {
	var out Out
	if msg.Header.Get(micro.ErrorCodeHeader) == "" {
		err := json.Unmarshal(msg.Data, &out)
		return out, err
	}
	var refusal Refusal
	if err := json.Unmarshal(msg.Data, &refusal); err != nil {
		return out, err
	}
	return out, &refusal.Error
}

// Sleep waits, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
