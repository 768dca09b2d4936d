package app

import "context"

func (a *App) startTelemetry(context.Context) error { return nil }
