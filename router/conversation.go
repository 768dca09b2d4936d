package router

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/machine"
)

const (
	// maxTurns is how many earlier runs a decider sees.
	maxTurns = 8
	// keptTurns leaves room for answers and for repeated deliveries, which are no turns.
	keptTurns = 64
)

// turnMark is an entry in a conversation's index. The trace holds all else.
type turnMark struct {
	Run      string `json:"run"`
	Sequence uint64 `json:"sequence"`
}

func (r *Router) conversationSubject(caller string, req *bus.Request) string {
	return r.internal("turns", caller, jsonx.Digest([]string{req.User, req.Conversation}))
}

// markTurn enters a request in its conversation, if it has one and is to run.
func (r *Router) markTurn(ctx context.Context, key wire.Key, requested *machine.Requested) error {
	req := &requested.Request
	if req.Conversation == "" || req.DryRun || requested.Rejected != nil {
		return nil
	}
	_, err := r.js.Publish(ctx, r.conversationSubject(key.Caller, req), jsonx.Must(turnMark{key.Run, requested.Sequence}))
	return err
}

// history is the runs before s in its conversation, oldest first.
func (r *Router) history(ctx context.Context, s *machine.State) ([]*machine.State, error) {
	req := &s.Requested.Request
	if req.Conversation == "" {
		return nil, nil
	}
	var marks []turnMark
	err := wire.Each(ctx, r.streams.turns, r.conversationSubject(s.Key.Caller, req), 0, func(msg *jetstream.RawStreamMsg) error {
		var m turnMark
		if json.Unmarshal(msg.Data, &m) == nil && m.Run != "" && m.Sequence < s.Requested.Sequence {
			marks = append(marks, m)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(marks, func(a, b turnMark) int { return cmp.Compare(b.Sequence, a.Sequence) })
	var earlier []*machine.State
	for _, m := range slices.Compact(marks) {
		t, err := r.with(ctx, wire.Key{Caller: s.Key.Caller, Run: m.Run}, (*turn).read)
		if err != nil && !refused(err) {
			return nil, err
		}
		// With another sequence, the request was a repeat or a conflict.
		if err == nil && t.state.Requested.Sequence == m.Sequence && t.state.Joined == "" {
			if earlier = append(earlier, t.state); len(earlier) == maxTurns {
				break
			}
		}
	}
	slices.Reverse(earlier)
	return earlier, nil
}

var errTurnUndecided = errors.New("the conversation's turn before is still being decided")

// takeTurn deals with the run that a new text follows, if that waits: it answers
// the run's question or cancels it, and returns which. It can safely be done twice.
func (r *Router) takeTurn(ctx context.Context, s, last *machine.State, task decide.Task) (machine.Verb, error) {
	acted := machine.Acted{Verb: machine.Cancel, By: s.Owner(), Action: bus.Action{ID: last.Key.Run, Reason: "superseded by the run " + s.Key.Run}}
	switch status := last.Status(); {
	case slices.ContainsFunc(last.Waits, func(w machine.Wait) bool { return w.Acted != nil && w.Acted.Request == s.Key.Run }):
		return machine.Answer, nil
	case last.Stop != nil && strings.HasSuffix(last.Stop.Error.Message, acted.Action.Reason):
		return machine.Cancel, nil
	case status == bus.Running && last.Thinking():
		return "", errTurnUndecided
	case status != bus.NeedsInput && status != bus.NeedsApproval || s.Requested.Request.DryRun:
		return "", nil
	}
	for _, w := range last.OpenWaits() {
		if w.Kind != bus.Question {
			continue
		}
		answers, err := decide.Answers(ctx, task, w.Wait)
		if err != nil {
			return "", err
		}
		if answers {
			acted.Verb, acted.Request, acted.Action = machine.Answer, s.Key.Run, bus.Action{ID: last.Key.Run, Wait: w.ID, Text: task.Text}
			break
		}
	}
	_, err := r.with(ctx, last.Key, func(t *turn) error {
		if err := t.remind(); err != nil { // that run has no stored input for this
			return err
		}
		return t.feed(machine.Input{Acted: &acted})
	})
	if errors.Is(err, bus.ErrNotWaiting) {
		return "", errTurnUndecided // it has just moved on
	}
	return acted.Verb, err
}

func turnOf(s *machine.State) decide.Turn {
	listing := s.Listing()
	turn := decide.Turn{
		Text: s.Requested.Request.Text, Earlier: s.Earlier, Constraints: s.Constraints, Status: listing.Status, Summary: listing.Summary,
	}
	for _, st := range s.Chain() {
		for _, w := range s.Answered(st.ID) {
			turn.Answers = append(turn.Answers, w.Acted.Action.Text)
		}
		step := brief(&st)
		step.Args = s.Given(&st)
		turn.Steps = append(turn.Steps, step)
	}
	return turn
}
