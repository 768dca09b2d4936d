package router_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/skills"
)

func released(version, level string) bustest.Skill {
	return bustest.Skill{
		Manifest: fmt.Sprintf(`{"id": "a/b", "version": %q, "description": "Echoes.", "permission_level": %q}`, version, level), Handler: bustest.Echo,
	}
}

func TestARetiredVersionGetsNoNewPlan(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	stop := b.Router(router.Options{})
	b.Worker(released("1.0.0", "read_only"), released("2.0.0", "read_only"))
	client := b.Client("")
	call := func() *bus.Run { return must(client.Ask(b.Ctx, bus.Request{Skill: "a/b"})) }
	wantVersion := func(want string) {
		t.Helper()
		if got := bustest.Expect(t, bus.Succeeded, call()).Steps[0].Version; got != want {
			t.Fatalf("%s ran, not %s", got, want)
		}
	}
	early := call()
	if done := must(client.Retire(b.Ctx, bus.Retirement{ID: "A/B", Version: "v2.0.0"})); done.Current != "1.0.0" {
		t.Fatal(done)
	}
	wantVersion("1.0.0")

	stop()
	b.Router(router.Options{})
	b.Worker(released("1.0.0", "read_only"), released("2.0.0", "read_only"))
	wantVersion("1.0.0")
	if run := must(client.Get(b.Ctx, early.ID)); run.Steps[0].Version != "2.0.0" {
		t.Fatal(run)
	}

	if done := must(client.Retire(b.Ctx, bus.Retirement{ID: "a/b"})); strings.Join(done.Versions, " ") != "2.0.0 1.0.0" || done.Current != "" {
		t.Fatal(done)
	}
	if run := call(); !errors.Is(run.Error, bus.ErrUnknownSkill) || len(must(client.Skills(b.Ctx))) > 0 {
		t.Fatal(run)
	}
	must(client.Retire(b.Ctx, bus.Retirement{ID: "a/b", Undo: true}))
	wantVersion("2.0.0")

	for ask, want := range map[bus.Retirement]error{{ID: "a/c"}: bus.ErrUnknownSkill, {ID: "a/b", Version: "3.0.0"}: bus.ErrNotFound, {ID: "a.>"}: bus.ErrBadRequest} {
		if _, err := client.Retire(b.Ctx, ask); !errors.Is(err, want) {
			t.Errorf("%v: %v", ask, err)
		}
	}
	_, err := wire.Call[bus.Retired](b.Ctx, b.Conn(), "agent.workers.other.retire", bus.Retirement{ID: "a/b"})
	if fault, ok := errors.AsType[*wire.Fault](err); !ok || fault.Code != bus.ErrForbidden.Code {
		t.Errorf("on another namespace's subject: %v", err)
	}
}

func TestAnApprovedStepLeavesARetiredVersion(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	b.Router(router.Options{})
	b.Worker(released("1.0.0", "sensitive_action"), released("2.0.0", "sensitive_action"))
	client := b.Client("")
	run := must(client.Ask(b.Ctx, bus.Request{Skill: "a/b"}))
	must(client.Retire(b.Ctx, bus.Retirement{ID: "a/b", Version: "2.0.0"}))
	must(client.Approve(b.Ctx, bus.Action{ID: run.ID, Wait: run.Waiting[0].ID}))
	if run = bustest.Expect(t, bus.NeedsApproval, must(client.Wait(b.Ctx, run.ID))); run.Steps[0].Version != "1.0.0" {
		t.Fatal(run)
	}
}

func TestEachOfManyOffersGetsItsVerdict(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	b.Router(router.Options{})
	register := func(first int, more ...wire.Offer) []wire.Verdict {
		reg := wire.Registration{Worker: "w", Skills: more}
		for i := range 40 {
			reg.Skills = append(reg.Skills, wire.Offer{Queue: "q", Manifest: skills.Manifest{ID: fmt.Sprint("a/s", first+i), Version: "1.0.0", Description: "d"}})
		}
		return must(wire.Call[wire.Registered](b.Ctx, b.Conn(), "agent.workers.a.register", reg)).Skills
	}
	register(0)
	// Two contents for one new key spoil the batch, and the rest must still be stored.
	verdicts := register(39, wire.Offer{Queue: "q", Manifest: skills.Manifest{ID: "a/s40", Version: "1.0.0", Description: "other"}})
	for i, v := range verdicts {
		if (v.Error != nil) != (i == 2) || (v.Digest == "") != (i == 2) {
			t.Errorf("%d: %+v", i, v)
		}
	}
	if all := must(b.Client("").Skills(b.Ctx)); len(all) != 79 {
		t.Errorf("%d skills", len(all))
	}
}
