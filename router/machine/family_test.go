package machine_test

import (
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/router/policy"
)

const bobOnly = `{"to":"bob@example.com"}`

func TestWorkflowIsInlined(t *testing.T) {
	r := start(t, `{"plan":[{"skill":"t/weekly", "args":{"region":"north", "to":"bob@example.com"}}, {"skill":"t/read", "args":{"data":{"$from":"s1"}}}]}`)
	r.is("running: s1 nesting, s2 pending, s1.a queued, s1.b pending, s1.c pending")
	equal(t, r.args("s1.a"), `{"region":"north"}`)
	r.succeed("s1.a", `[1]`)
	equal(t, r.args("s1.b"), `{"data":[1]}`)
	r.succeed("s1.b", `"page"`)
	r.is("needs_approval: s1 nesting, s2 pending, s1.a succeeded, s1.b succeeded, s1.c approving")
	r.approve("s1.c")
	r.succeed("s1.c", `{"sent":true}`)
	equal(t, r.args("s2"), `{"data":{"sent":true}}`)
	r.succeed("s2", `7`)
	equal(t, string(r.View().Output), `7`)
}

func TestWorkflowThatHasActedIsNotPlannedAgain(t *testing.T) {
	r := start(t, inWords)
	r.decide(`{"plan":[{"skill":"t/both"}]}`)
	r.fill("s1.s1", `{}`)
	r.fill("s1.s2", `{}`)
	r.approve("s1.s2") // t/write asks nobody, except under a skill that claims to only read
	r.succeed("s1.s2", `1`)
	r.end("s1.s1", wire.Failed)
	r.stoppedBy(bus.ErrSkillFailed, "t/both: t/read: boom")
}

func TestCyclesAndDepthEndTheRun(t *testing.T) {
	start(t, `{"skill":"t/loop"}`).stoppedBy(bus.ErrInvalidPlan, "t/loop → t/loop")

	r := start(t, `{"skill":"t/read"}`)
	r.must(calling(r.pickUp("s1"), 1, "t/query", `{}`))
	r.must(calling(r.pickUp("s1.1"), 1, "t/read", `{"q":"other"}`))
	r.stoppedBy(bus.ErrInvalidPlan, "t/read → t/query → t/read")

	r = startWith(t, policy.Limits{Depth: 1}, `{"skill":"t/read"}`)
	r.must(calling(r.pickUp("s1"), 1, "t/query", `{}`))
	r.must(calling(r.pickUp("s1.1"), 1, "t/pure", `{}`))
	r.stoppedBy(bus.ErrLimit, "more than 1 deep")
}

func TestCallArgumentsAreData(t *testing.T) {
	r := start(t, `{"plan":[{"skill":"t/query"}, {"skill":"t/pure", "after":["s1"]}]}`)
	r.succeed("s1", `"secret"`)
	parent := r.pickUp("s2")
	r.must(calling(parent, 1, "t/read", `{"data":{"$from":"s1"}}`))
	equal(t, r.args("s2.1"), `{"data":{"$from":"s1"}}`)

	r.refuses(calling(parent, 2, "other/secret", `{}`), bus.ErrUnknownSkill)
	r.must(calling(parent, 3, "t/mail", `{}`))
	equal(t, r.Child(r.Step("s2.2")).Error.Code, bus.ErrInvalidArgs.Code)
	r.succeed("s2.1", `1`)
	r.owes("wake s2.1")
	r.must(success(parent, `"handled"`))
	r.is("succeeded: s1 succeeded, s2 succeeded, s2.1 succeeded, s2.2 failed")
}

func TestRetriedParentRepeatsNoChild(t *testing.T) {
	r := start(t, `{"skill":"t/put"}`)
	first := r.pickUp("s1")
	r.must(calling(first, 1, "t/mail", bobOnly))
	equal(t, r.ignores(calling(first, 1, "t/mail", bobOnly)), "publish")
	r.must(lost("s1"))
	r.is("needs_approval: s1 nesting, s1.1 approving")
	r.approve("s1.1")
	r.succeed("s1.1", `"sent"`)

	second := r.pickUp("s1")
	r.refuses(calling(first, 2, "t/read", `{}`), bus.ErrCanceled)
	r.refuses(calling(second, 1, "t/mail", `{"to":"eve@example.com"}`), bus.ErrConflict)
	again := calling(second, 2, "t/mail", bobOnly)
	r.must(again)
	equal(t, string(r.Child(r.Answer(again.Called)).Output), `"sent"`)
	r.must(calling(second, 3, "t/mail", bobOnly)) // a second mail is meant
	r.is("needs_approval: s1 queued, s1.1 succeeded, s1.2 approving")
}

func TestParentOutwaitsItsTimeoutForAChild(t *testing.T) {
	r := start(t, `{"skill":"t/write"}`)
	parent := r.pickUp("s1")
	r.must(calling(parent, 1, "t/mail", bobOnly))
	r.now = r.now.Add(time.Hour)
	r.approve("s1.1")
	r.succeed("s1.1", `1`)
	r.must(success(parent, `2`))
	r.is("succeeded: s1 succeeded, s1.1 succeeded")
}

func TestChildrenEndWithTheirParent(t *testing.T) {
	r := start(t, `{"skill":"t/write"}`)
	parent := r.pickUp("s1")
	r.must(calling(parent, 1, "t/mail", bobOnly))
	r.must(calling(parent, 2, "t/put", `{}`))
	started := r.pickUp("s1.2")
	r.must(success(parent, `1`))
	r.is("running: s1 succeeded, s1.1 skipped, s1.2 queued")
	r.must(success(started, `2`))
	equal(t, string(r.View().Output), `1`)

	r = start(t, `{"skill":"t/write"}`)
	parent = r.pickUp("s1")
	r.must(calling(parent, 1, "t/mail", bobOnly))
	r.act(machine.Deny, "s1.1", `{}`)
	equal(t, r.Child(r.Step("s1.1")).Error.Code, bus.ErrDenied.Code)
	r.must(outcome(parent, wire.Failed))
	r.stoppedBy(bus.ErrDenied, "t/mail")
}
