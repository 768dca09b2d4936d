package app

import (
	"errors"
	"time"

	"github.com/skillbus/skillbus/internal/replay/trial"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/prefilter"
)

// Rehearsal sets up the configured skills, policy, encoder and decider for a trial.
// It reads manifests and starts none of them, and it leaves out Qdrant, whose
// results are those of the in-process index. Call done when the trial is over.
func (c Config) Rehearsal(roles Roles) (setup trial.Setup, done func() error, err error) {
	all, problems := LoadPacks(c.Skills)
	switch {
	case len(problems) > 0: // a trial without them would pass a change that it has not tried
		return setup, nil, errors.Join(problems...)
	case len(all) == 0:
		return setup, nil, errors.New("there is no skill to route to")
	}
	c.Model.LocalStandsIn = false // an outage says nothing of a change
	decider, err := c.decider()
	if err != nil {
		return setup, nil, err
	}
	setup = trial.Setup{Policy: new(c.policy()), Decider: decide.Cautious{Decider: decider, Min: c.MinConfidence}, Parallel: c.Model.Concurrency}
	if setup.Timezone, err = c.location(); err != nil {
		return setup, nil, err
	}
	opts, closeEncoder, err := c.Search(roles)
	if err != nil {
		return setup, nil, errors.Join(err, closeEncoder())
	}
	opts.Patience = 24 * time.Hour
	search := prefilter.New(opts)
	setup.Rehearsal = router.Rehearse(all, search)
	return setup, func() error { search.Close(); return closeEncoder() }, nil
}
