package router

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
)

// auditPatience is how long an asker may take to pull the next part.
const auditPatience = 2 * time.Minute

// parts is an io.Writer that hands on what fits a message.
type parts struct {
	ctx   context.Context
	ready chan []byte
}

func (p parts) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, wire.ChunkBytes) {
		select {
		case p.ready <- slices.Clone(part):
		case <-p.ctx.Done():
			return 0, p.ctx.Err()
		}
	}
	return len(data), nil
}

// answerInParts sends what work writes and then its answer. Each part goes when it is asked
// for, so that a slow reader holds up the work and nothing piles up. While nothing is
// written, the parts are empty. work's context ends when the asker has gone.
func answerInParts[In, Out any](r *Router, from asker, first *nats.Msg, work func(context.Context, In, io.Writer) (Out, error)) error {
	in, err := decode[In](first.Data)
	if err != nil || first.Reply == "" {
		return err
	}
	if !r.audits.begin(from) {
		return bus.ErrUnavailable.With("the router is already at %d exports or erasures for this login; try again later", auditsAtOnce)
	}
	defer r.audits.end(from)

	ctx, cancel := context.WithCancel(r.audits.ctx)
	out := parts{ctx, make(chan []byte, 2)}
	// These are read only once out.ready is closed.
	var answer Out
	var failure error
	var working sync.WaitGroup
	defer working.Wait()
	defer cancel()
	working.Go(func() {
		defer close(out.ready)
		failure = r.handle(func(context.Context, *nats.Msg) (err error) {
			buffer := bufio.NewWriterSize(out, wire.ChunkBytes)
			if answer, err = work(ctx, in, buffer); err != nil {
				return err
			}
			return buffer.Flush()
		}, first)
	})
	switch reply, err := r.handOut(out, first); {
	case reply == "" || err != nil:
		return err
	case errors.Is(failure, context.Canceled):
		r.refuse(reply, errStopping)
	case failure != nil:
		r.refuse(reply, failure)
	default:
		r.send(&nats.Msg{Subject: reply, Data: jsonx.Must(answer)})
	}
	return nil
}

// handOut answers each pull with a part. It returns the reply subject of the pull after the
// last, or none if the asker has gone.
func (r *Router) handOut(out parts, first *nats.Msg) (reply string, err error) {
	more, pulls := first.Subject+"."+bus.NewID(), make(chan *nats.Msg, 8)
	sub, err := r.js.Conn().ChanSubscribe(more, pulls)
	if err != nil {
		return "", err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection
	for reply = first.Reply; r.prefix.MayAnswerAudit(reply, first.Subject); {
		part, open := []byte(nil), true
		select {
		case part, open = <-out.ready:
		case <-time.After(wire.CallTimeout / 4):
		}
		if !open {
			return reply, nil
		}
		r.send(&nats.Msg{Subject: reply, Data: part, Header: nats.Header{wire.MoreHeader: {more}}})
		select {
		case pull := <-pulls:
			reply = pull.Reply
		case <-time.After(auditPatience):
			return "", nil
		case <-out.ctx.Done():
			return "", nil
		}
	}
	return "", nil
}
