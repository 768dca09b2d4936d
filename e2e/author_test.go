//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/model/modeltest"
	"github.com/skillbus/skillbus/internal/pythontest"
	"github.com/skillbus/skillbus/internal/scaffold"
)

func TestANewSkillLintsPacksAndRuns(t *testing.T) {
	pythontest.Need(t)
	m := newMachine(t)
	var requests []string
	for _, executor := range []string{"python", "command", "prompt"} {
		made := decode[scaffold.Skill](m.skillbus(0, "skills", "new", "team/"+executor+"_one", "-e", executor, "--json"))
		requests = append(requests, made.Request)
	}
	m.skillbus(1, "skills", "new", "team/python_one").says("already holds")
	m.skillbus(0, "skills", "lint", "--strict", "team")
	m.skillbus(0, "skills", "pack", "team", "-o", "dist/v1.zip").says("3 skills")
	m.skillbus(0, "run", "--skills", "dist/v1.zip", requests[0]).says("team/python_one", "words: 6")
	m.skillbus(0, "run", "--skills", "dist/v1.zip", requests[1]).says("team/command_one", "words: 6")

	m.write("team/bad/skill.json", `{"name": "bad"}`)
	m.skillbus(1, "skills", "list", "--skills", "team").says("description: is required", "team/python_one")
	m.skillbus(1, "skills", "pack", "team").says("nothing was packed")

	model := modeltest.Script(t, modeltest.Say("It is late."))
	_, url := m.serve()
	m.env = append(m.env, "SKILLBUS_MODEL=m", "OPENAI_BASE_URL="+model.URL)
	m.start("skillworker", "-s", url, "--skills", "team/prompt_one").await("msg=ready")
	m.skillbus(0, "ask", requests[2]).says("It is late.")
}

// edited is a pack that is being served.
type edited struct {
	*machine
	server *process
}

func shellManifest(name, fields string) string {
	return fmt.Sprintf("{id: p/%s, description: Says %[1]s., run: {command: [sh, %[1]s.sh]}, %s}", name, fields)
}

func serveEdited(t *testing.T, fields, script string) *edited {
	e := &edited{machine: newMachine(t)}
	e.write("p/a.sh", script)
	e.write("p/a.yaml", shellManifest("a", fields))
	e.server, _ = e.serve("--skills", "p", "--metrics", "127.0.0.1:0")
	return e
}

func (e *edited) says(skill, want string) {
	e.Helper()
	if run := e.skillbus(0, "call", skill, "--json").run(); run.Steps[0].Summary != want {
		e.Fatalf("%s said %q, not %q", skill, run.Steps[0].Summary, want)
	}
}

func TestServeFollowsEdits(t *testing.T) {
	const reads = "permission_level: read_only"
	e := serveEdited(t, reads, "echo one")
	e.says("p/a", "one")

	e.write("p/a.sh", "echo two")
	e.says("p/a", "two") // whether or not the poll has come first
	e.server.await("msg=reloaded")

	e.write("p/a.yaml", "{id: p/a, descrip")
	e.server.await("what it last gave stays")
	e.says("p/a", "two")

	e.write("p/more/b.sh", "echo new")
	e.write("p/more/b.yaml", shellManifest("b", reads))
	e.server.await("msg=reloaded skills=2")
	e.says("p/b", "new")

	must(0, os.RemoveAll(e.path("p")))
	bustest.Eventually(t, "no skill is left", func() bool {
		return len(decode[bus.CatalogPage](e.skillbus(0, "skills", "list", "--json")).Skills) == 0
	})
	e.write("p/a.sh", "echo back")
	e.write("p/a.yaml", shellManifest("a", reads))
	e.server.await(`(?s)skills=0.*msg=reloaded skills=1`)
	e.says("p/a", "back")
}

func TestAReleasedVersionCannotBeEditedButCanBeRetired(t *testing.T) {
	e := serveEdited(t, "permission_level: read_only, version: 1.0.0", `echo "{\"n\": $$}" > state.json; echo one`)
	e.says("p/a", "one") // its data is no edit
	e.write("p/a.yaml", shellManifest("a", "permission_level: read_only, version: 1.0.0, priority: 5"))
	e.server.await("skill refused.*conflicts with")
	e.says("p/a", "one")
	if info := decode[bus.SkillInfo](e.skillbus(0, "skills", "show", "p/a", "--json")); info.Priority != 0 || strings.Contains(e.server.text(), "reloaded") {
		t.Fatal(info)
	}
	e.write("p/a.yaml", shellManifest("a", "permission_level: read_only, version: 1.1.0"))
	e.server.await("msg=reloaded")
	e.skillbus(0, "skills", "retire", "p/a").says("Retired p/a 1.1.0, 1.0.0")
	e.skillbus(1, "call", "p/a").says("unknown_skill")
	e.skillbus(0, "skills", "retire", "p/a@1.1.0", "--undo").says("New plans get 1.1.0")
	e.says("p/a", "one")
}

func TestAReloadLetsStepsFinishAndAsksAgain(t *testing.T) {
	e := serveEdited(t, "side_effects: [a file]", "echo started > log; until [ -e go ]; do sleep 0.05; done; echo old")
	running := e.start("skillbus", "call", "p/a", "--yes")
	bustest.Eventually(t, "the step runs", func() bool { return len(e.lines("p/log")) > 0 })
	waiting := e.skillbus(3, "call", "p/a", "--json").run()

	e.write("next.sh", "echo new")
	must(0, os.Rename(e.path("next.sh"), e.path("p/a.sh")))
	e.server.await("msg=reloaded")
	again := expect(t, bus.NeedsApproval, e.skillbus(3, "runs", "approve", waiting.ID, "--json").run())
	if again.Waiting[0].ID == waiting.Waiting[0].ID {
		t.Fatal("the approval is still the first")
	}
	e.skillbus(0, "runs", "approve", waiting.ID).says("new")

	e.write("p/go", "")
	if running.status() != 0 || !strings.Contains(running.text(), "p/a: old") {
		t.Fatal(running.text())
	}
}
