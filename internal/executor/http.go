package executor

import (
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

func (*Set) httpHandler(skill *skills.Skill) (worker.Handler, error) { return unsupported(skill) }
