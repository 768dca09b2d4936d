package executor

import (
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

type mcpSet struct{}

func (*mcpSet) close() error { return nil }

func (*Set) mcpHandler(skill *skills.Skill) (worker.Handler, error) { return unsupported(skill) }
