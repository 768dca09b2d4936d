package lint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/skills"
)

func stepField(i int) string { return fmt.Sprint("run.workflow.", i+1) }

const elsewhere = "If it is in another pack, name that pack with --with."

// links checks that what a skill names is there.
func (c *checker) links(s *skills.Skill) {
	for i, id := range s.Dependencies {
		if c.latest[id] == nil {
			c.fail(s, DependencyMissing, fmt.Sprint("dependencies.", i+1), "it depends on "+id+", and there is no such skill", c.unknownFix(id))
		}
	}
	for _, p := range s.Input.Params() {
		if len(p.Accepts) == 0 || slices.ContainsFunc(p.Accepts, func(kind string) bool { return c.yielded[kind] }) {
			continue
		}
		f := Finding{
			Rule: TypeMissing, Severity: Warning, Field: "input_schema.properties." + p.Name,
			Message: fmt.Sprintf("the input %s asks for the x-type %s, which no skill yields", p.Name, strings.Join(p.Accepts, " or ")),
			Fix:     fmt.Sprintf("Write `output_type: %s` in the skill that should feed it, or correct the name. %s", p.Accepts[0], elsewhere),
		}
		if p.Required {
			f.Severity = Error
		}
		c.add(s, f)
	}
	if script := scriptOf(s); script != "" {
		if _, err := os.Stat(script); err != nil {
			c.fail(s, ScriptMissing, "run."+s.Run.Kinds()[0], "there is no file "+script, "Add the file, or correct its path, which starts at the manifest's folder.")
		}
	}
	c.runTypos(s)
	for i, step := range s.Workflow() {
		c.workflowStep(s, stepField(i), step)
	}
}

// unknownFix suggests a skill that has the same name, or nearly the same id.
func (c *checker) unknownFix(id string) string {
	_, name, _ := strings.Cut(id, "/")
	for _, s := range c.catalog {
		if strings.HasSuffix(s.ID, "/"+name) || len(name) > 3 && (strings.HasPrefix(s.ID, id) || strings.HasPrefix(id, s.ID) && len(id)-len(s.ID) < 3) {
			return fmt.Sprintf("Did you mean %s? %s", s.ID, elsewhere)
		}
	}
	return "Correct the id, or add the skill. " + elsewhere
}

func (c *checker) workflowStep(s *skills.Skill, field string, step skills.PlanStep) {
	id := step.Skill
	called := c.latest[id]
	if called == nil {
		c.fail(s, WorkflowSkill, field, "a step calls "+id+", and there is no such skill", c.unknownFix(id))
		return
	}
	literal := maps.Clone(step.Args)
	maps.DeleteFunc(literal, func(name string, _ json.RawMessage) bool {
		refs, err := skills.Args{name: step.Args[name]}.Refs()
		return err != nil || len(refs) > 0
	})
	if mismatch, ok := errors.AsType[*skills.Mismatch](called.Input.Check(literal.JSON())); ok && len(mismatch.Fields) > 0 {
		c.fail(s, WorkflowArgs, field+".args", fmt.Sprintf("a step's arguments do not fit %s: %s", id, mismatch.FieldCauses()),
			"Correct them to fit that skill's input_schema.")
	}
}

// needs lists the skills that run whenever s does.
func needs(s *skills.Skill) []string {
	ids := slices.Clone(s.Dependencies)
	for _, step := range s.Workflow() {
		ids = append(ids, step.Skill)
	}
	return ids
}

// cycles reports each circle of dependencies and workflow steps once.
func (c *checker) cycles() {
	var path []*skills.Skill
	done := map[*skills.Skill]bool{}
	var visit func(*skills.Skill)
	visit = func(s *skills.Skill) {
		if s == nil || done[s] {
			return
		}
		if at := slices.Index(path, s); at >= 0 {
			c.cycle(path[at:])
			return
		}
		path = append(path, s)
		for _, id := range slices.Compact(slices.Sorted(slices.Values(needs(s)))) {
			visit(c.latest[id])
		}
		path, done[s] = path[:len(path)-1], true
	}
	for _, s := range c.catalog {
		visit(s)
	}
}

func (c *checker) cycle(members []*skills.Skill) {
	first := max(0, slices.IndexFunc(members, func(s *skills.Skill) bool { return c.own[s] }))
	var ids []string
	for _, s := range slices.Concat(members[first:], members[:first+1]) {
		ids = append(ids, s.ID)
	}
	s, field := members[first], "run.workflow"
	if slices.Contains(s.Dependencies, ids[1]) {
		field = "dependencies"
	}
	c.fail(s, DependencyCycle, field, "these wait for each other: "+strings.Join(ids, " needs "), "Remove one of the links, so that some skill can run first.")
}
