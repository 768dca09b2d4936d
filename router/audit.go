package router

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
)

func (r *Router) audit(context.Context, *nats.Msg) error { return bus.ErrBadRequest }
