package skills_test

import (
	"errors"
	"os"
	"testing"

	"github.com/skillbus/skillbus/skills"
)

func TestALoaderFollowsEdits(t *testing.T) {
	const a, b = "- {id: p/a, description: d}\n", "- {id: p/b, description: d}\n"
	files{"p/skills.yaml": a + b}.create(t)
	loader := skills.NewLoader("p")
	loader.Load()
	for _, c := range []struct {
		write          files
		remove, loaded string
		faulty         bool
	}{
		{write: files{"p/new/c.json": `{"id": "p/c", "description": "d"}`}, loaded: "p/c p/a p/b"},
		{write: files{"p/skills.yaml": a + "- {id: p/b, descr"}, loaded: "p/c p/a p/b", faulty: true},
		{write: files{"p/skills.yaml": a + "- {id: p/b, description: d, retries: -1}"}, loaded: "p/c p/a p/b", faulty: true},
		{write: files{"p/skills.yaml": ""}, loaded: "p/c p/a p/b", faulty: true},
		{write: files{"p/skills.yaml": b, "p/new/c.json": `{"id": "p/`}, loaded: "p/b p/c", faulty: true},
		{remove: "p/new", loaded: "p/b"},
		{write: files{"p/skills.yaml": "# " + b}, loaded: "", faulty: true},
	} {
		c.write.write(t)
		must(0, os.RemoveAll(c.remove))
		equal(t, loader.Changed(), true)
		loaded, problems := loader.Load()
		if ids(loaded) != c.loaded || len(problems) > 0 != c.faulty {
			t.Errorf("after %v %s: %s, %q", c.write, c.remove, ids(loaded), problems)
		}
	}
}

func TestAHalfCopiedZipKeepsItsSkills(t *testing.T) {
	createTools(t)
	must(skills.Pack("My Tools", "a.zip"))
	loader := skills.NewLoader("a.zip")
	loader.Load()
	must(0, os.Truncate("a.zip", 100))
	loaded, problems := loader.Load()
	equal(t, ids(loaded), "my_tools/tool")
	wantError(t, errors.Join(problems...), "a.zip: zip: not a valid zip file")
}

func TestASkillsOwnFilesAreNoManifests(t *testing.T) {
	files{
		"p/skill.yaml":       "{name: a, description: d, run: {prompt: SKILL.md}, files: [agents]}",
		"p/agents/card.yaml": "{name: card, description: d, icon: x}", "p/SKILL.md": "",
	}.create(t)
	equal(t, ids(mustLoad(t, "p")), "p/a")
}

func TestAnMCPServersScriptIsChecked(t *testing.T) {
	files{
		"p/a/skill.yaml": "{name: a, description: d, run: {mcp: {command: [python3, server.py], dir: .., tool: t}}}", "p/server.py": "1",
	}.create(t)
	s := mustLoad(t, "p")[0]
	equal(t, s.CheckFiles(), nil)
	before := must(os.Stat("p/server.py")).ModTime()
	files{"p/server.py": "2"}.write(t)
	must(0, os.Chtimes("p/server.py", before, before))
	equal(t, errors.Is(s.CheckFiles(), skills.ErrChanged), true)
}
