//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/model/modeltest"
)

func TestRunsAreFoundFollowedAndTold(t *testing.T) {
	m := newMachine(t)
	m.write("pack/echo/skill.json", runsEcho)
	m.write("pack/pay/skill.json", runsPay)
	model := modeltest.Script(t, modeltest.Plan("bank/pay"), modeltest.Say(`{"mismatches": []}`))
	m.env = append(m.env, "OPENAI_BASE_URL="+model.URL, "SKILLBUS_MODEL=scripted")
	m.serve("--skills", "pack")
	paid := m.skillbus(3, "ask", "pay the invoice", "--user", "ann", "--conversation", "bills", "--json").run().ID
	echoed := m.skillbus(0, "call", "lab/echo", "--user", "bob", "--json").run().ID

	for flags, want := range map[string]string{
		"": echoed + " " + paid, "--status Waiting": paid, "--user bob": echoed, "--skill Bank/Pay": paid, "--conversation bills": paid,
		"--since 1h": echoed + " " + paid, "--until 1h": "", "--since 2001-02-03 --limit 1": echoed, "--inbox": paid, "--inbox --user bob": "",
	} {
		var ids []string
		for _, run := range decode[bus.Page](m.skillbus(0, strings.Fields("runs list --json "+flags)...)).Runs {
			ids = append(ids, run.ID)
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("runs list %s: want %q, got %q", flags, want, got)
		}
	}
	for command, cause := range map[string]string{
		"runs list --status done": "not a status", "runs list --since 2027": "not a time", "runs list --skill pay": "namespace/name",
		"runs list --since 1h --until 2h": "before since", "trace tail --kind paid": "not a kind",
	} {
		m.skillbus(2, strings.Fields(command)...).says(cause)
	}

	// It starts after the records that name the run's user and skill.
	live := m.start("skillbus", "trace", "tail", "--user", "ann", "--skill", "bank/pay")
	for live.text() == "" {
		m.skillbus(3, "call", "bank/pay", "--user", "ann")
	}
	m.skillbus(0, "call", "lab/echo", "--user", "ann")
	m.skillbus(0, "runs", "approve", paid, "--user", "ann")
	if live.await(`approve by default/ann(?s:.*)run succeeded`); strings.Contains(live.text(), "lab/echo") {
		t.Errorf("the tail has another skill's run:\n%s", live.text())
	}
	for flags, want := range map[string]int{
		"--user bob": 2, "--status succeeded": 3, "--kind acted,claimed": 2, "--run " + paid + " --skill bank/pay": 6, "--user bob --skill bank/pay": 0,
	} {
		if out := m.skillbus(0, strings.Fields("trace tail --all --no-follow "+flags)...).stdout; strings.Count(out, "\n") != want {
			t.Errorf("trace tail %s: want %d records, got\n%s", flags, want, out)
		}
	}

	m.skillbus(0, "runs", "show", paid).says("Request: pay the invoice", "From: default/ann, in the conversation bills", "CANDIDATE", "bank/pay",
		"scripted model decider", "Scripted.", "s1 bank/pay", "approved by default/ann, by the worker", "requested", "100 prompt and 10 completion tokens",
		"claimed s1", "run succeeded", "waiting for a person", "Model: 200 prompt")
}
