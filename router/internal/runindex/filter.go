package runindex

import (
	"cmp"
	"math"
	"slices"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/router/policy"
)

// Filter is a query in terms of tags. It may pass runs that the query does not.
type Filter struct {
	// Each of these needs one of its tags. Those of always are known for any record.
	always, tagged [][]tag
	since, until   int64
	// waits, if set, judges a run by whom it waits or has waited for.
	waits func(tags []tag) bool
}

// NewFilter translates the query that a caller sent.
func NewFilter(sender string, q bus.Query, p *policy.Policy) *Filter {
	f := &Filter{since: math.MinInt64, until: math.MaxInt64}
	if !q.Since.IsZero() {
		f.since = q.Since.UnixMilli()
	}
	if !q.Until.IsZero() {
		f.until = q.Until.UnixMilli()
	}
	var statuses []tag
	for _, status := range bus.Statuses() {
		if q.Status.Covers(status) && (status.Waiting() || !q.Inbox) {
			statuses = append(statuses, tagOf(ofStatus, string(status)))
		}
	}
	if q.Status != "" || q.Inbox {
		f.always = append(f.always, statuses)
	}
	owner := cmp.Or(q.Caller, sender)
	if q.Caller != "" || !q.Inbox {
		f.always = append(f.always, []tag{tagOf(ofCaller, owner)})
	}
	if q.Skill != "" {
		f.tagged = append(f.tagged, []tag{tagOf(ofSkill, q.Skill), moreSkills})
	}
	if q.Conversation != "" {
		f.tagged = append(f.tagged, []tag{tagOf(ofConversation, q.Conversation)})
	}
	switch by := (policy.Actor{Caller: sender, User: q.User}); {
	case q.Inbox:
		f.waits = waitsFor(by, approves(by, p, ofOpenWait))
	case owner != sender:
		mine := approves(by, p, ofOpenWait, ofClosedWait)
		f.waits = func(tags []tag) bool { return slices.ContainsFunc(tags, func(t tag) bool { return mine[t] }) }
	case q.User != "":
		f.tagged = append(f.tagged, []tag{tagOf(ofUser, q.User)})
	}
	return f
}

// approves says, for the waits of each namespace that names approvers, whether by is one.
func approves(by policy.Actor, p *policy.Policy, kinds ...byte) map[tag]bool {
	named := map[tag]bool{}
	for name, namespace := range p.Namespaces {
		for _, kind := range kinds {
			if t := tagOf(kind, name); len(namespace.Approvers) > 0 {
				named[t] = named[t] || p.MayApprove(name+"/", policy.Actor{}, by)
			}
		}
	}
	return named
}

// waitsFor passes what by approves by name, and in by's own runs, the questions and
// the waits for which nobody is named.
func waitsFor(by policy.Actor, named map[tag]bool) func([]tag) bool {
	caller, user := tagOf(ofCaller, by.Caller), tagOf(ofUser, by.User)
	return func(tags []tag) bool {
		forOwner, othersRun := false, !slices.Contains(tags, caller)
		for _, t := range tags {
			switch t.kind() {
			case ofUser:
				othersRun = othersRun || by.User != "" && t != user
			case ofQuestion:
				forOwner = true
			case ofOpenWait:
				mine, isNamed := named[t]
				if mine {
					return true
				}
				forOwner = forOwner || !isNamed
			}
		}
		return forOwner && !othersRun
	}
}

func (f *Filter) passes(e *entry) bool {
	if !e.hasOneOfEach(f.always) {
		return false
	}
	return f.since <= e.updated && e.updated <= f.until && e.hasOneOfEach(f.tagged) && (f.waits == nil || f.waits(e.tags)) ||
		slices.Contains(e.tags, unknown)
}

func (e *entry) hasOneOfEach(sets [][]tag) bool {
	for _, set := range sets {
		if !slices.ContainsFunc(set, func(t tag) bool { return slices.Contains(e.tags, t) }) {
			return false
		}
	}
	return true
}
