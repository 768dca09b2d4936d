package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/skillbus/skillbus/internal/load"
)

const temporalQueue = "bench"

type temporalSystem struct {
	client client.Client
	// Workflows are numbered from 1. holding covers those that held has looked at.
	started atomic.Int64
	holding holding
}

func startTemporal(ctx context.Context, s *site, program string) (system, error) {
	program, err := exec.LookPath(program)
	if err != nil {
		return nil, fmt.Errorf("the Temporal command line %w; put temporal on PATH, or give --temporal", errMissing)
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	args := []string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", ports[0], "--log-level", "error",
		"--db-filename", "temporal.db", "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL",
	}
	for _, setting := range []string{
		"system.enableActivityEagerExecution=true", "system.enableEagerWorkflowStart=true",
		"matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1",
	} {
		args = append(args, "--dynamic-config-value", setting)
	}
	p, err := s.start(s.command(ctx, program, args...))
	if err != nil {
		return nil, err
	}
	t := &temporalSystem{}
	err = p.await(ctx, func(ctx context.Context) (err error) {
		t.client, err = client.DialContext(ctx, client.Options{HostPort: loopback(ports[0]), Logger: slog.New(slog.DiscardHandler)})
		return err
	})
	if err != nil {
		return nil, err
	}
	s.onClose(t.client.Close)
	w := worker.New(t.client, temporalQueue, worker.Options{MaxConcurrentWorkflowTaskPollers: 16, MaxConcurrentActivityTaskPollers: 16})
	w.RegisterWorkflow(temporalWorkflow)
	w.RegisterActivity(temporalStep)
	if err := w.Start(); err != nil {
		return nil, err
	}
	s.onClose(w.Stop)
	return t, nil
}

func (t *temporalSystem) prepare(_ context.Context, plan load.Plan, _ int) (load.Call, string, error) {
	return func(ctx context.Context, _ int) error {
		run, err := t.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: strconv.FormatInt(t.started.Add(1), 10), TaskQueue: temporalQueue, EnableEagerStart: true, WorkflowTaskTimeout: time.Minute,
		}, temporalWorkflow, plan)
		if err != nil {
			return err
		}
		return run.Get(ctx, &stepData{})
	}, "SQLite, eager", nil
}

// held counts the bytes of histories alone, since the file grows by checkpoints.
func (t *temporalSystem) held(ctx context.Context) (holding, error) {
	for t.holding.runs < t.started.Load() {
		found, err := t.client.DescribeWorkflow(ctx, strconv.FormatInt(t.holding.runs+1, 10), "")
		if err != nil || found.Status != enums.WORKFLOW_EXECUTION_STATUS_COMPLETED {
			return t.holding, err
		}
		t.holding = holding{t.holding.runs + 1, t.holding.bytes + found.RawResponse.GetWorkflowExecutionInfo().GetHistorySizeBytes()}
	}
	return t.holding, nil
}

func temporalStep(_ context.Context, in stepData) (stepData, error) { return in, nil }

func temporalWorkflow(ctx workflow.Context, plan load.Plan) (out stepData, err error) {
	var running []workflow.Future
	for i := range plan.Steps {
		opts := workflow.ActivityOptions{StartToCloseTimeout: 2 * time.Minute}
		if plan.SideEffect && i == plan.Steps-1 {
			opts.RetryPolicy = &temporal.RetryPolicy{MaximumAttempts: 1}
		}
		step := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, opts), temporalStep, out)
		if plan.FanOut {
			running = append(running, step)
		} else if err := step.Get(ctx, &out); err != nil {
			return out, err
		}
	}
	for _, step := range running {
		err = errors.Join(err, step.Get(ctx, &out))
	}
	return out, err
}
