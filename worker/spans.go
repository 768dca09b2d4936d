package worker

import (
	"context"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/skillbus/skillbus/internal/telemetry"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

// trace continues the step's trace, and returns the handler's context. In a process
// that records no spans, that still carries the trace on.
func (e *execution) trace(ctx context.Context, args []byte) (_ context.Context, end func(wire.Report)) {
	step, skill, tracer := &e.step, e.offer.skill, telemetry.Tracer()
	subject := e.prefix.Queue(skills.Namespace(skill.ID), e.offer.queue)
	ctx, delivery := tracer.Start(telemetry.Continue(ctx, step.Traceparent, step.Tracestate), "process "+subject, consumerSpan)
	if !delivery.IsRecording() {
		return ctx, func(wire.Report) {}
	}
	about := trace.WithAttributes(
		semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(skill.ID), semconv.GenAIToolCallID(step.Key),
		telemetry.Caller.String(step.Caller), telemetry.Run.String(step.Run), telemetry.Step.String(step.Step),
		telemetry.Attempt.Int(step.Number), telemetry.Version.String(skill.Version), telemetry.Worker.String(e.id),
	)
	delivery.SetAttributes(telemetry.Messaging("process", subject)...)
	ctx, span := tracer.Start(ctx, "execute_tool "+skill.ID, about)
	return ctx, func(report wire.Report) {
		span.SetAttributes(telemetry.Outcome.String(string(report.Outcome)))
		if report.Outcome != wire.Succeeded {
			telemetry.Fail(span, string(report.Outcome), report.Error)
		}
		if telemetry.Content() {
			span.SetAttributes(semconv.GenAIToolCallArgumentsKey.String(telemetry.Text(string(args))))
			if report.Outcome == wire.Succeeded {
				span.SetAttributes(semconv.GenAIToolCallResultKey.String(telemetry.Text(string(report.Output))))
			}
		}
		span.End()
		delivery.End()
	}
}

var consumerSpan = trace.WithSpanKind(trace.SpanKindConsumer)
