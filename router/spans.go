package router

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/telemetry"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// A run crosses routers and may wait for days, so no router holds a span of it open.
// The one whose append has won makes the spans that the transition ends, with ids that
// follow from the run's first record. Only a call of the decider is traced as it happens.

const agentName = "skillbus"

// runSpan names the run's own span among those of its Trace.
const runSpan = "run"

// continueTrace notes the trace context that a request came with, or begins one.
func continueTrace(requested *machine.Requested, header nats.Header) {
	if !telemetry.Exporting.Load() {
		return
	}
	ctx := telemetry.Continue(context.Background(), headerValue(header, "traceparent"), headerValue(header, "tracestate"))
	// This span is never ended. It is for its ids and the sampler's verdict, which
	// then hold for every router and worker.
	traced, span := telemetry.Tracer().Start(ctx, "process", trace.WithSpanKind(trace.SpanKindConsumer))
	if !span.SpanContext().IsValid() {
		return
	}
	carried := telemetry.Carried(traced)
	requested.Trace = &machine.Trace{Context: carried["traceparent"], State: carried["tracestate"]}
	if caller := trace.SpanContextFromContext(ctx); caller.IsValid() {
		requested.Trace.Caller = telemetry.Carried(ctx)["traceparent"]
	}
}

// headerValue ignores case, which NATS does not: carriers made for HTTP write Traceparent.
func headerValue(header nats.Header, name string) string {
	for key := range header {
		if strings.EqualFold(key, name) {
			return header.Get(key)
		}
	}
	return ""
}

// traceOf is the run's trace, or nil if this router is to make no spans for it.
func traceOf(s *machine.State) *machine.Trace {
	if !telemetry.Exporting.Load() {
		return nil
	}
	return s.Requested.Trace
}

// pastSpan is a span that is over. It and its parent are each a traceparent.
type pastSpan struct {
	name       string
	kind       trace.SpanKind
	id, parent string
	start      time.Time
}

// record makes the span, which ends with a state's record. describe runs only if it is sampled.
func (p pastSpan) record(s *machine.State, describe func(trace.Span)) {
	state := s.Requested.Trace.State
	ids := trace.SpanContextFromContext(telemetry.Continue(context.Background(), p.id, state))
	if !ids.IsSampled() {
		return
	}
	if p.start.After(s.Updated) { // by another machine's clock
		p.start = s.Updated
	}
	ctx := telemetry.WithIDs(telemetry.Continue(context.Background(), p.parent, state), ids)
	_, span := telemetry.Tracer().Start(ctx, p.name, trace.WithSpanKind(p.kind), trace.WithTimestamp(p.start), trace.WithAttributes(runAttributes(s)...))
	describe(span)
	span.End(trace.WithTimestamp(s.Updated))
}

func runAttributes(s *machine.State) []attribute.KeyValue {
	return []attribute.KeyValue{telemetry.Caller.String(s.Key.Caller), telemetry.Run.String(telemetry.Text(s.Key.Run))}
}

func stepAttributes(st *machine.Step) []attribute.KeyValue {
	return []attribute.KeyValue{telemetry.Step.String(st.ID), telemetry.Skill.String(st.Pin.Skill), telemetry.Version.String(st.Pin.Version)}
}

// traced reports a transition that has been stored.
func (r *Router) traced(transition machine.Transition, before, s *machine.State) {
	t := traceOf(s)
	if t == nil {
		return
	}
	if transition.Input.Requested != nil {
		subject := r.prefix.Subject("requests")
		pastSpan{"process " + subject, trace.SpanKindConsumer, t.Context, t.Caller, s.Requested.Time}.record(s, func(span trace.Span) {
			span.SetAttributes(telemetry.Messaging("process", subject)...)
			if s.Key.Caller != wire.DefaultCaller {
				span.SetAttributes(semconv.MessagingDestinationName(subject+"."+s.Key.Caller), semconv.MessagingDestinationTemplate(subject))
			}
		})
	}
	for _, e := range transition.Events {
		switch {
		case e.Moved != nil && e.Moved.To == machine.Queued:
			r.traceDispatch(s, s.Step(e.Moved.Step))
		case e.Closed != "":
			traceWait(s, s.Wait(e.Closed), before.Updated)
		case e.Ended != "":
			pastSpan{"invoke_agent " + agentName, trace.SpanKindInternal, t.Of(runSpan), t.Context, s.Created}.record(s, func(span trace.Span) { describeRun(span, s) })
		}
	}
}

// traceDispatch makes the span that a worker continues. That of a step which another
// step has called or holds goes below that one's.
func (r *Router) traceDispatch(s *machine.State, st *machine.Step) {
	t, subject := s.Requested.Trace, r.prefix.Queue(skills.Namespace(st.Pin.Skill), st.Pin.Queue)
	parent := t.Of(runSpan)
	if caller := s.Step(st.Parent); caller != nil && caller.Attempt > 0 {
		parent = t.OfAttempt(caller)
	}
	pastSpan{"send " + subject, trace.SpanKindProducer, t.OfAttempt(st), parent, s.Updated}.record(s, func(span trace.Span) {
		span.SetAttributes(append(append(telemetry.Messaging("send", subject), stepAttributes(st)...), telemetry.Attempt.Int(st.Attempt))...)
	})
}

func traceWait(s *machine.State, w *machine.Wait, since time.Time) {
	t := s.Requested.Trace
	pastSpan{"wait " + string(w.Kind), trace.SpanKindInternal, t.Of("wait " + w.ID), t.Of(runSpan), since}.record(s, func(span trace.Span) {
		if st := s.Step(w.Step); st != nil {
			span.SetAttributes(stepAttributes(st)...)
		}
		if w.Acted != nil {
			span.SetAttributes(telemetry.Verb.String(string(w.Acted.Verb)))
		}
	})
}

func describeRun(span trace.Span, s *machine.State) {
	request := &s.Requested.Request
	span.SetAttributes(semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(agentName), telemetry.Status.String(string(s.Ended)))
	if request.Conversation != "" {
		span.SetAttributes(semconv.GenAIConversationID(telemetry.Text(request.Conversation)))
	}
	if s.Decided != nil {
		span.SetAttributes(telemetry.Decider.String(s.Decided.Decision.Decider), telemetry.Confidence.Float64(s.Decided.Decision.Confidence))
	}
	if s.Tokens != (bus.Tokens{}) {
		span.SetAttributes(semconv.GenAIUsageInputTokens(s.Tokens.Prompt), semconv.GenAIUsageOutputTokens(s.Tokens.Completion))
	}
	if s.Ended == bus.Failed {
		telemetry.Fail(span, s.Stop.Error.Code, s.Stop.Error.Message)
	}
	if !telemetry.Content() {
		return
	}
	span.SetAttributes(semconv.GenAIOutputMessagesKey.String(telemetry.Messages("assistant", s.Listing().Summary, string(s.Ended))))
	if request.Text != "" {
		span.SetAttributes(semconv.GenAIInputMessagesKey.String(telemetry.Messages("user", request.Text, "")))
	}
	if request.User != "" {
		span.SetAttributes(semconv.EnduserID(telemetry.Text(request.User)))
	}
}

// traceThought begins the span of a call of the decider: for a step, or else for the plan.
func traceThought(ctx context.Context, s *machine.State, st *machine.Step) (_ context.Context, end func(in machine.Input, outage error)) {
	t := traceOf(s)
	if t == nil {
		return ctx, func(machine.Input, error) {}
	}
	name, about := "plan "+agentName, []attribute.KeyValue{semconv.GenAIOperationNameKey.String("plan"), semconv.GenAIAgentName(agentName)}
	if st != nil {
		if name, about = "fill "+st.Pin.Skill, stepAttributes(st); st.Phase == machine.Checking {
			name = "check " + st.Pin.Skill
		}
	}
	ctx, span := telemetry.Tracer().Start(telemetry.Continue(ctx, t.Of(runSpan), t.State), name, trace.WithAttributes(append(about, runAttributes(s)...)...))
	return ctx, func(in machine.Input, outage error) {
		defer span.End()
		fault := in.Broke
		switch {
		case outage != nil:
			fault = bus.ErrUnavailable.With("%v", outage)
		case in.Decided != nil:
			span.SetAttributes(telemetry.Decider.String(in.Decided.Decision.Decider), telemetry.Confidence.Float64(in.Decided.Decision.Confidence))
			fault = in.Decided.Error
		case in.Filled != nil:
			fault = in.Filled.Error
		}
		if fault != nil {
			telemetry.Fail(span, fault.Code, fault.Message)
		}
	}
}
