//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/internal/wire"
)

// replayed is where a run's replay has led, or why it has not followed.
type replayed struct {
	status  bus.Status
	records int
	parting *replay.Parting
}

// replayAll has a router export the trace to a file, and replays that under the routers' keys.
func (e *evidence) replayAll(ctx context.Context, auditor *bus.Client, path string, patience time.Duration) error {
	// A router may not be back from its last fault yet.
	for deadline := time.Now().Add(patience); ; {
		err := export(ctx, auditor, path)
		if err == nil {
			break
		}
		if !errors.Is(err, bus.ErrUnavailable) || time.Now().After(deadline) || !wire.Sleep(ctx, time.Second) {
			return fmt.Errorf("export the trace: %w", err)
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	e.addBundle(file)
	return nil
}

func export(ctx context.Context, auditor *bus.Client, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = auditor.Export(ctx, bus.Export{}, file)
	return errors.Join(err, file.Close())
}

func (e *evidence) addBundle(bundle io.Reader) {
	for run, err := range replay.Bundle(bundle, e.keys) {
		if e.unverified = err; err != nil {
			return
		}
		frames, parting := run.Replay()
		r := replayed{records: len(frames), parting: parting}
		if parting == nil {
			r.status = frames[len(frames)-1].State.Status()
		}
		e.replays[run.Key().Tokens()] = r
	}
}
