package router_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/skills"
)

func TestARunKeepsItsApproversUnderAConfigThatNamesNone(t *testing.T) {
	t.Parallel()
	b := bustest.New(t)
	const manifest = `{"id": "bank/pay", "description": "Pays.", "side_effects": ["pays"]}`
	stop := b.Router(router.Options{Policy: policy.Policy{Namespaces: map[string]policy.Namespace{"bank": {Approvers: skills.Strings{"default/fin"}}}}})
	b.Worker(bustest.Skill{Manifest: manifest, Handler: bustest.Echo})
	client := b.Client("")
	action := onWait(expect(t, bus.NeedsApproval, must(client.Ask(b.Ctx, bus.Request{Skill: "bank/pay"}))))
	stop()

	b.Router(router.Options{})
	if _, err := client.Approve(b.Ctx, action); !errors.Is(err, bus.ErrForbidden) {
		t.Fatalf("its owner's approval gave %v", err)
	}
	action.User = "fin"
	must(client.Approve(b.Ctx, action))
	expect(t, bus.Succeeded, must(client.Wait(b.Ctx, action.ID)))
	if told := must(client.Timeline(b.Ctx, bus.Action{ID: action.ID})); !strings.Contains(told[1].Text, "policy that has changed") {
		t.Errorf("the approval is told as %q", told[1].Text)
	}
}
