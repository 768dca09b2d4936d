package model

import (
	"context"
	"errors"
	"net/url"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/telemetry"
	"github.com/skillbus/skillbus/router/decide"
)

// traced makes one span of a completion, however many calls that takes.
func (c *Client) traced(ctx context.Context, d dialect, prompt decide.Prompt) (decide.Reply, error) {
	ctx, span := telemetry.Tracer().Start(ctx, "chat "+c.opts.Name, trace.WithSpanKind(trace.SpanKindClient))
	defer span.End()
	reply, err := c.complete(ctx, d, prompt)
	if !span.IsRecording() {
		return reply, err
	}
	// The provider's name says which API is spoken; the address says who answers.
	span.SetAttributes(semconv.GenAIOperationNameChat, semconv.GenAIProviderNameOpenAI, semconv.GenAIRequestModel(c.opts.Name))
	if base, err := url.Parse(c.endpoint.base); err == nil {
		span.SetAttributes(semconv.ServerAddress(base.Hostname()))
	}
	if reply.Tokens != (bus.Tokens{}) {
		span.SetAttributes(semconv.GenAIUsageInputTokens(reply.Tokens.Prompt), semconv.GenAIUsageOutputTokens(reply.Tokens.Completion))
	}
	if telemetry.Content() {
		span.SetAttributes(semconv.GenAISystemInstructionsKey.String(string(telemetry.Parts(prompt.System))),
			semconv.GenAIInputMessagesKey.String(telemetry.Messages("user", prompt.User, "")))
	}
	if err != nil {
		kind := bus.ErrUnavailable.Code
		if refusal, ok := errors.AsType[*bus.Error](err); ok {
			kind = refusal.Code
		}
		telemetry.Fail(span, kind, err.Error())
		return reply, err
	}
	finish := "stop"
	if reply.CutOff {
		finish = "length"
	}
	if span.SetAttributes(semconv.GenAIResponseFinishReasons(finish)); telemetry.Content() {
		span.SetAttributes(semconv.GenAIOutputMessagesKey.String(telemetry.Messages("assistant", reply.Text, finish)))
	}
	return reply, nil
}
