package trial

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

// recording is a run that has been read.
type recording struct {
	*replay.Run
	frames     []replay.Frame
	unreadable error
	// needs are the runs of its conversation that its decisions saw, and turns those
	// of them that the bundle holds, by id.
	needs []wire.Key
	turns map[string][]replay.Frame
}

func read(run *replay.Run) *recording {
	rec := &recording{Run: run, turns: map[string][]replay.Frame{}}
	rec.frames, rec.unreadable = run.Fold()
	for _, f := range rec.frames {
		for _, id := range turnsSeen(f.Input) {
			if key := (wire.Key{Caller: run.Key().Caller, Run: id}); !slices.Contains(rec.needs, key) {
				rec.needs = append(rec.needs, key)
			}
		}
	}
	return rec
}

func turnsSeen(in machine.Input) []string {
	switch {
	case in.Decided != nil:
		return in.Decided.Turns
	case in.Joined != nil:
		return []string{in.Joined.Run}
	}
	return nil
}

// earlier is the conversation as it stood for a recorded decision. The first one
// came before the request had answered or superseded the turn before it.
func (r *recording) earlier(decision replay.Frame, first bool) []*machine.State {
	var states []*machine.State
	id := r.Key().Run
	for _, turn := range turnsSeen(decision.Input) {
		frames := r.turns[turn]
		after := slices.IndexFunc(frames, func(f replay.Frame) bool {
			if a := f.Input.Acted; first && a != nil && (a.Request == id || a.Verb == machine.Cancel && strings.HasSuffix(a.Action.Reason, " the run "+id)) {
				return true
			}
			return f.State.Updated.After(decision.State.Updated)
		})
		if after < 0 {
			after = len(frames)
		}
		states = append(states, frames[max(after-1, 0)].State)
	}
	return states
}

func pinsOf(in machine.Input) []machine.Pin {
	switch {
	case in.Requested != nil:
		return in.Requested.Pins
	case in.Decided != nil:
		return in.Decided.Pins
	case in.Called != nil:
		return in.Called.Pins
	}
	return nil
}

// survey is what all the runs together tell.
type survey struct {
	// runs counts those that are to be tried.
	runs int
	// needed counts, for each turn of a conversation that the bundle holds, the runs that are still to see it.
	needed map[wire.Key]int
	// versions are those of each skill that some run used. The rest of the old catalogue is not known.
	versions map[string][]version
}

type version struct {
	*skills.Skill
	since time.Time
}

func takeSurvey(ctx context.Context, runs iter.Seq2[*replay.Run, error], tried func(wire.Key) bool) (*survey, error) {
	s := &survey{needed: map[wire.Key]int{}, versions: map[string][]version{}}
	seen, turns := map[string]bool{}, map[wire.Key]bool{}
	for run, err := range runs {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		rec := read(run)
		if rec.unreadable == nil && rec.frames[0].Input.Requested.Request.Conversation != "" {
			turns[run.Key()] = true
		}
		if tried(run.Key()) {
			s.runs++
			for _, key := range rec.needs {
				s.needed[key]++
			}
		}
		for _, f := range rec.frames {
			for _, pin := range pinsOf(f.Input) {
				if seen[pin.Digest] {
					continue
				}
				if skill, err := run.Library(pin); err == nil {
					seen[pin.Digest], s.versions[pin.Skill] = true, append(s.versions[pin.Skill], version{skill, f.State.Updated})
				}
			}
		}
	}
	maps.DeleteFunc(s.needed, func(key wire.Key, _ int) bool { return !turns[key] })
	return s, nil
}

// versionAt is the last version to have come into use by a time, else the first, else nil.
func (s *survey) versionAt(id string, at time.Time) *skills.Skill {
	var best *skills.Skill
	for _, v := range s.versions[id] {
		if best == nil || !v.since.After(at) {
			best = v.Skill
		}
	}
	return best
}
