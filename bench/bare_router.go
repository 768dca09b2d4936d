package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/broker"
	"github.com/skillbus/skillbus/internal/wire"
)

// bareServerCmd is to bare JetStream what `skillbus serve` is to skillbus: the same
// broker, with the router in its process.
type bareServerCmd struct {
	Data   string `arg:""`
	Listen string `arg:""`
}

func (c *bareServerCmd) Run(ctx context.Context) error {
	b, err := broker.Start(ctx, broker.Options{Dir: c.Data, Listen: c.Listen, Log: warnings})
	if err != nil {
		return err
	}
	defer b.Close()
	nc, err := b.Connect()
	if err != nil {
		return err
	}
	defer nc.Close()
	r := &bareRouter{nc: nc}
	if err := r.start(ctx); err != nil {
		return err
	}
	notef("ready")
	<-ctx.Done()
	return nil
}

type bareRouter struct {
	nc             *nats.Conn
	trace, results *wire.Writer
	// runs holds a *bareRun by its id.
	runs sync.Map
}

type bareRun struct {
	request jetstream.Msg

	mu       sync.Mutex
	last     uint64
	reported uint8
}

func (h bareHead) id() string { return string(h.Client[:]) + strconv.FormatUint(h.Serial, 36) }

func (r *bareRouter) start(ctx context.Context) error {
	js, err := jetstream.New(r.nc)
	if err != nil {
		return err
	}
	// Nobody waits for a stored result, so fewer and larger batches of them are best.
	r.trace, r.results = wire.NewWriter(js, 0), wire.NewWriter(js, 50*time.Millisecond)
	for _, config := range []jetstream.StreamConfig{
		wire.Log(requestStream, bareRequests), wire.Log(traceStream, "bare.trace.*"), wire.Log(resultStream, "bare.results.*"),
		wire.WorkQueue(stepStream, bareSteps),
	} {
		if _, err := js.CreateStream(ctx, config); err != nil {
			return err
		}
	}
	for _, subject := range []string{bareClaim, bareReport} {
		if _, err := r.nc.Subscribe(subject, func(msg *nats.Msg) { go func() { warnIfOpen(r.nc, r.advance(msg)) }() }); err != nil {
			return err
		}
	}
	return consume(ctx, js, requestStream, r.begin)
}

// record appends to a run's trace by compare-and-set. The run must be locked, or not yet shared.
func (r *bareRouter) record(head bareHead, run *bareRun) error {
	msg := head.message("bare.trace."+head.id(), bareRecordBytes)
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(run.last, 10))
	ack, err := r.trace.Publish(context.Background(), msg)
	if err == nil {
		run.last = ack.Sequence
	}
	return err
}

func (r *bareRouter) begin(request jetstream.Msg) error {
	head, run := headOf(request.Data()), &bareRun{request: request}
	err := r.record(head, run)
	r.runs.Store(head.id(), run)
	for ; err == nil && head.Step < head.Steps && (head.FanOut || head.Step == 0); head.Step++ {
		err = r.nc.PublishMsg(head.message(bareSteps, bareStepBytes))
	}
	return err
}

// advance records a claim or a report.
func (r *bareRouter) advance(msg *nats.Msg) error {
	head := headOf(msg.Data)
	found, ok := r.runs.Load(head.id())
	if !ok {
		return fmt.Errorf("there is no run %s", head.id())
	}
	run := found.(*bareRun)
	run.mu.Lock()
	defer run.mu.Unlock()
	if err := r.record(head, run); err != nil {
		return err
	}
	if err := msg.Respond(nil); err != nil || msg.Subject == bareClaim {
		return err
	}
	switch run.reported++; {
	case run.reported == head.Steps:
		return r.end(head, run)
	case head.FanOut:
		return nil
	}
	head.Step++
	return r.nc.PublishMsg(head.message(bareSteps, bareStepBytes))
}

// end answers first, since the trace has the outcome already.
func (r *bareRouter) end(head bareHead, run *bareRun) error {
	r.runs.Delete(head.id())
	size := (1 + int(head.Steps)) * bareResultBytes
	if err := r.nc.PublishMsg(head.message(bareReplies+string(head.Client[:]), size)); err != nil {
		return err
	}
	_, err := r.results.Publish(context.Background(), head.message("bare.results."+head.id(), size))
	return errors.Join(err, run.request.Ack())
}
