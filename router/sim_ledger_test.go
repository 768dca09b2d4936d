package router

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/tracing"
)

// This file is the ledger, which is kept outside the bus, and the audit against it.

// simRun is all that the world knows of one request.
type simRun struct {
	key       wire.Key
	fields    string
	confirmed bool
	entries   []*simEntry
	// knownBefore counts the effects that the caller had been told of when it asked.
	knownBefore int

	results []*bus.Run
	waits   []string
	// canceled says that a router has answered a cancel or a denial, and over that an end is published.
	canceled, over bool
	cached         []*machine.State
}

// simEntry is one effect that a request calls for.
type simEntry struct {
	skill, tag string
	// approved are the versions that a person has approved it for, and retries how
	// often one has settled it as to be tried again.
	approved []string
	retries  int
	settled  bool
	// done counts how often it happened. For an idempotent skill, it counts keys.
	done int
	keys []string
	// known is done, less what happened after a person had settled it.
	known int
}

func (run *simRun) entry(skill string, args skills.Args) *simEntry {
	tag := string(args["tag"])
	if i := slices.IndexFunc(run.entries, func(e *simEntry) bool { return e.skill == skill && e.tag == tag }); i >= 0 {
		return run.entries[i]
	}
	run.entries = append(run.entries, &simEntry{skill: skill, tag: tag})
	return run.entries[len(run.entries)-1]
}

// enter records an effect as it happens.
func (j *simJob) enter(step wire.Step) {
	run := j.run(step.Run)
	e := run.entry(step.Skill, step.Args)
	if j.skill.Idempotent && slices.Contains(e.keys, step.Key) {
		return
	}
	e.done, e.keys = e.done+1, append(e.keys, step.Key)
	if !e.settled {
		e.known = e.done
	}
	j.tell("EFFECT %s %s of %s", e.skill, e.tag, step.Run)
	needsApproval := step.Skill == "t/pay" || bytes.Contains([]byte(run.fields), []byte("t/browse"))
	if needsApproval && !run.confirmed && !slices.Contains(e.approved, step.Version) {
		j.fail("unapproved: %s %s %s of %s", e.skill, step.Version, e.tag, step.Run)
	}
	if e.done > 1+e.retries {
		j.fail("twice: %s %s of %s happened %d times, and a person asked for %d retries", e.skill, e.tag, step.Run, e.done, e.retries)
	}
}

// effectCount is the state of the world, which every skill returns.
func (w *simWorld) effectCount() (count int) {
	for _, run := range w.runs {
		for _, e := range run.entries {
			count += e.done
		}
	}
	return count
}

// knownEffects counts those that the callers have been told of.
func (w *simWorld) knownEffects() (count int) {
	for _, run := range w.runs {
		for _, e := range run.entries {
			if run.over {
				count += e.known
			}
		}
	}
	return count
}

// audit checks each run once the faults have stopped and all is quiet.
func (w *simWorld) audit() {
	for _, run := range w.runs {
		if w.failure != "" {
			return
		}
		states := w.fold(run)
		final := states[len(states)-1]
		switch {
		case final.Position == 0:
			w.fail("lost: the request of %s was stored, and has no run", run.key.Run)
		case final.Ended == "":
			w.fail("stuck: %s is %s", run.key.Run, final.Status())
		case !run.over:
			w.fail("lost: the end of %s was never published", run.key.Run)
		default:
			w.auditViews(run, states)
			w.auditEffects(run, final)
		}
	}
	if slices.ContainsFunc(w.events, func(e *simEvent) bool { return !e.timer && !e.canceled }) {
		w.fail("stuck: all runs have ended, and a message still goes round")
	}
}

// fold verifies a run's chain, and returns its state at each position.
func (w *simWorld) fold(run *simRun) []*machine.State {
	states, chain := []*machine.State{machine.New(run.key, w.library)}, tracing.Chain{Caller: run.key.Caller, Run: run.key.Run}
	subject, recorded := simPrefix.Trace(run.key), replay.Run{Library: w.library}
	for _, m := range w.stream(simPrefix.TraceStream()).messages {
		if m.Subject != subject {
			continue
		}
		record := simDecode[*tracing.Record](m.Data)
		var err error
		if chain, err = w.notary(0).follow(chain, record); err != nil {
			w.fail("chain: %s: %v", run.key.Run, err)
			break
		}
		transition := simDecode[machine.Transition](record.Body)
		if in := transition.Input; in.Stalled != nil && in != (machine.Input{Stalled: in.Stalled}) {
			w.fail("chain: record %d of %s takes an outage for an answer", record.Position, run.key.Run)
		}
		states = append(states, simMust(states[len(states)-1].Apply(transition, record.Time)))
		recorded.Records = append(recorded.Records, *record)
	}
	if len(recorded.Records) > 0 {
		if err := recorded.Check(); err != nil {
			w.fail("replay: %s: %v", run.key.Run, err)
		}
	}
	return states
}

// auditViews compares what routers held and published with what the trace gives.
func (w *simWorld) auditViews(run *simRun, states []*machine.State) {
	for _, held := range run.cached {
		folded := states[min(held.Position, len(states)-1)]
		same := slices.EqualFunc(held.Steps, folded.Steps, func(a, b machine.Step) bool {
			return a.ID == b.ID && a.Pin == b.Pin && a.Phase == b.Phase && a.Attempt == b.Attempt && a.Held() == b.Held() && bytes.Equal(a.Result.Output, b.Result.Output)
		})
		if !same || held.Position != folded.Position || held.Status() != folded.Status() || !held.NextDeadline().Equal(folded.NextDeadline()) {
			w.fail("chain: a router's %s at %d is not the fold of its records", run.key.Run, held.Position)
		}
	}
	for _, view := range run.results {
		folded := states[min(view.Revision, len(states)-1)]
		same := len(view.Steps) == len(folded.Steps) && !slices.ContainsFunc(view.Steps, func(shown bus.Step) bool {
			st := folded.Step(shown.ID)
			return st == nil || st.Status() != shown.Status || !bytes.Equal(st.Result.Output, shown.Output)
		})
		if !same || view.Revision != folded.Position || view.Status != folded.Status() {
			w.fail("chain: the result of %s at %d is not the fold of its records", run.key.Run, view.Revision)
		}
	}
}

// auditEffects checks that the run tells the truth about what happened.
func (w *simWorld) auditEffects(run *simRun, final *machine.State) {
	admitted := map[*simEntry]bool{}
	for i := range final.Steps {
		st := &final.Steps[i]
		if st.Pin.Skill == "t/balance" && st.Phase == machine.Succeeded && simMust(strconv.Atoi(string(st.Result.Output))) < run.knownBefore {
			w.fail("stale: %s read %s after its caller was told of %d effects", run.key.Run, st.Result.Output, run.knownBefore)
		}
		if st.Skill.IsRead() || st.Skill.Workflow() != nil {
			continue
		}
		args, _ := final.Resolved(st) // a step whose arguments do not resolve has no entry
		e := run.entry(st.Pin.Skill, args)
		// An idempotent step may fail in doubt: its caller can safely ask again.
		admitted[e] = admitted[e] || st.Phase == machine.Succeeded || st.Phase == machine.Failed && st.Skill.Idempotent
		if st.Phase == machine.Succeeded && e.done == 0 && !e.settled {
			w.fail("dropped: %s of %s succeeded, and never happened", st.ID, run.key.Run)
		}
	}
	for _, e := range run.entries {
		if e.done > 0 && !admitted[e] && !e.settled {
			w.fail("silent: %s %s of %s happened, and the run does not say so", e.skill, e.tag, run.key.Run)
		}
	}
	if final.Ended == bus.Expired && final.Requested.Request.Timeout == 0 {
		w.fail("stuck: %s expired", run.key.Run)
	}
}
