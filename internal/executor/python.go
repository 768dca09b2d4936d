package executor

import (
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

type pythonSet struct{}

func (*pythonSet) close() error { return nil }

func (*Set) pythonHandler(skill *skills.Skill) (worker.Handler, error) { return unsupported(skill) }
