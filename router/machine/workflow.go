package machine

import (
	"encoding/json"

	"github.com/go-openapi/jsonpointer"

	"github.com/skillbus/skillbus/skills"
)

// expand adds a workflow's steps. It makes st stale, since the steps may move.
func (d *draft) expand(st *Step) {
	first := len(d.Steps)
	added, err := d.inline(st)
	if err == nil {
		d.move(st, Moved{To: Nesting})
	}
	if refusal := d.addChildren(added, err); refusal != nil {
		d.fail(st, refusal, refusal.Message)
	}
	d.checkArgs(first)
}

// inline names a workflow's steps within the run, and hands each the workflow's
// arguments that its schema declares.
func (s *State) inline(st *Step) ([]PlannedStep, error) {
	p, given := &planner{State: s, parent: st}, s.Proposed(st)
	within := func(id string) string {
		if id == skills.WorkflowInput {
			return st.ID
		}
		return st.ID + "." + id
	}
	for _, written := range st.Skill.Workflow() {
		step := PlannedStep{ID: within(written.ID), Skill: written.Skill, Hint: st.Hint}
		for _, id := range written.After {
			step.After = append(step.After, within(id))
		}
		// The references were read when the skill was registered, so this cannot fail.
		step.Args, _ = written.Args.Resolve(func(ref skills.Ref) (json.RawMessage, error) {
			return skills.Ref{From: within(ref.From), Path: ref.Path}.JSON(), nil
		})
		for name, value := range step.Args {
			var ref skills.Ref
			if json.Unmarshal(value, &ref) != nil || ref.From != st.ID || ref.Path == "" {
				continue
			}
			if from, _ := splitPath(ref.Path); given[from] == nil {
				delete(step.Args, name) // an optional argument stays optional
			}
		}
		if err := p.add(step, step.Args); err != nil {
			return nil, err
		}
		for _, param := range p.nodes[len(p.nodes)-1].skill.Input.Params() {
			if given[param.Name] != nil && written.Args[param.Name] == nil {
				step.Args[param.Name] = skills.Ref{From: st.ID, Path: "/" + jsonpointer.Escape(param.Name)}.JSON()
			}
		}
	}
	return p.complete()
}

// finishWorkflow ends a workflow with its first failure, or with its last step's result.
func (d *draft) finishWorkflow(st *Step) {
	if failed := d.failedChild(st); failed != nil {
		d.fail(st, failed.Error, failed.Error.Message)
		return
	}
	if d.awaitsChild(st) {
		return
	}
	children := d.children(st)
	last := children[len(children)-1]
	if d.request().DryRun {
		d.rehearse(st)
		return
	}
	if output, err := d.Output(last); d.outputFits(st, output, err) {
		d.move(st, Moved{To: Succeeded, Reuses: last.ID})
	}
}
