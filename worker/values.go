package worker

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

// storeOutput sends an output that is too large for the report ahead of it.
func (w *Worker) storeOutput(ctx context.Context, namespace string, report *wire.Report) error {
	if len(report.Output) <= wire.MaxOutputBytes {
		return nil
	}
	output := report.Output
	if report.Output = nil; len(output) > skills.MaxValueBytes {
		report.Unsent = wire.Unfit(output)
		return nil
	}
	stored, err := w.put(ctx, namespace, report.Attempt, output)
	if report.Stored = &stored; lasting(err) {
		report.Unsent, err = err.Error(), nil
	}
	return err
}

func (w *Worker) put(ctx context.Context, namespace string, attempt wire.Attempt, value []byte) (wire.Stored, error) {
	stored := wire.StoredAs(value)
	for offset := 0; offset < len(value); offset += wire.ChunkBytes {
		chunk := wire.Put{Attempt: attempt, Value: stored, Offset: offset, Data: wire.ChunkOf(value, offset).Data}
		if _, err := persist[struct{}](ctx, w, w.prefix.Worker(namespace, "put"), chunk); err != nil {
			return stored, err
		}
	}
	return stored, nil
}

// fetch reads a step's arguments, or if a child is named, its output.
func (w *Worker) fetch(ctx context.Context, namespace string, attempt wire.Attempt, child string) (json.RawMessage, error) {
	return wire.Download(func(offset int) (wire.Chunk, error) {
		return persist[wire.Chunk](ctx, w, w.prefix.Worker(namespace, "read"), wire.Read{Attempt: attempt, Child: child, Offset: offset})
	})
}

// storeArgs sends ahead those of a call's arguments that do not fit in it.
func (w *Worker) storeArgs(ctx context.Context, namespace string, call *wire.Invocation, args skills.Args) (err error) {
	call.Args, call.Stored = skills.Args{}, map[string]wire.Stored{}
	room := wire.MaxOutputBytes / 2
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if value := args[name]; len(value) <= room {
			call.Args[name], room = value, room-len(value)
		} else if call.Stored[name], err = w.put(ctx, namespace, call.Attempt, value); err != nil {
			return err
		}
	}
	return nil
}
