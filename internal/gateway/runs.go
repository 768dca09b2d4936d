package gateway

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
)

// runQuery holds the parameters of the paths under /v1/runs/{id}.
type runQuery struct {
	ID     string `json:"id"`
	Caller string `json:"caller"`
	User   string `json:"user"`
	Wait   hold   `json:"wait"`
	Step   string `json:"step"`
	Part   string `json:"part"`
	After  int    `json:"after"`
}

// readAction lays a request's path and query under a body, which may be empty.
func readAction(r *http.Request, from *sender, a bus.Action) (bus.Action, hold, error) {
	q, err := readQuery[runQuery](r)
	if err != nil {
		return a, 0, err
	}
	id := r.PathValue("id")
	if id == "-" {
		id = cmp.Or(q.ID, id)
	}
	if cmp.Or(a.ID, id) != id || cmp.Or(q.ID, id) != id {
		return a, 0, bus.ErrBadRequest.With("the path names the run %.300q, and id another", id)
	}
	a.ID, a.Caller, a.User = id, cmp.Or(a.Caller, q.Caller), cmp.Or(a.User, q.User)
	a.Step, a.Part, a.After = cmp.Or(a.Step, q.Step), cmp.Or(a.Part, q.Part), cmp.Or(a.After, q.After)
	err = from.actAs(&a.User)
	return a, q.Wait, err
}

func listRuns(w http.ResponseWriter, r *http.Request, from *sender) error {
	q, err := readQuery[bus.Query](r)
	if err = cmp.Or(err, from.actAs(&q.User)); err != nil {
		return err
	}
	page, err := from.client.List(r.Context(), q)
	return answer(w, page, err)
}

func getRun(w http.ResponseWriter, r *http.Request, from *sender) error {
	a, wait, err := readAction(r, from, bus.Action{})
	if err != nil {
		return err
	}
	run, err := from.client.Show(r.Context(), a)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, from.rested(r.Context(), a, run, wait))
}

// rested holds a run while it is running, and gives the last state that it saw.
func (from *sender) rested(ctx context.Context, a bus.Action, run *bus.Run, wait hold) *bus.Run {
	if wait == 0 || run.Status != bus.Running {
		return run
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(wait))
	defer cancel()
	// Whatever ends the wait, the run in hand is the answer.
	_ = from.client.Follow(ctx, bus.Action{ID: run.ID, Caller: a.Caller, User: a.User}, func(newer *bus.Run) bool {
		run = newer
		return run.Status == bus.Running
	})
	return run
}

func getOutput(w http.ResponseWriter, r *http.Request, from *sender) error {
	a, _, err := readAction(r, from, bus.Action{})
	if err != nil {
		return err
	}
	output, err := from.client.Output(r.Context(), a)
	return answer(w, output, err)
}

func getTimeline(w http.ResponseWriter, r *http.Request, from *sender) error {
	a, _, err := readAction(r, from, bus.Action{})
	if err != nil {
		return err
	}
	entries, err := from.client.Timeline(r.Context(), a)
	return answer(w, bus.Timeline{Entries: entries}, err)
}

// verb is the endpoint of one of the client's verbs that change a run.
func verb(act func(*bus.Client, context.Context, bus.Action) (*bus.Run, error)) endpoint {
	return func(w http.ResponseWriter, r *http.Request, from *sender) error {
		body, err := readBody(w, r)
		if err != nil {
			return err
		}
		var written bus.Action
		if body = bytes.TrimPrefix(body, []byte("\uFEFF")); jsonx.Kind(body) != "" {
			if err := jsonx.Strict(body, &written); err != nil {
				return bus.ErrBadRequest.With("the body is not a valid JSON object: %.300v", err)
			}
		}
		a, wait, err := readAction(r, from, written)
		if err != nil {
			return err
		}
		run, err := act(from.client, r.Context(), a)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, from.rested(r.Context(), a, run, wait))
	}
}

func forApprovers(name string, next endpoint) endpoint {
	return func(w http.ResponseWriter, r *http.Request, from *sender) error {
		if err := from.mayApprove(name); err != nil {
			return err
		}
		return next(w, r, from)
	}
}
