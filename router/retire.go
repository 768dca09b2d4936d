package router

import (
	"context"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/skills"
)

// retire trusts the subject's namespace, which is what permissions enforce.
func (r *Router) retire(ctx context.Context, namespace string, ask bus.Retirement) (done bus.Retired, err error) {
	if skills.Namespace(ask.ID) != namespace {
		return done, bus.ErrForbidden.With("%.300q cannot be retired on the subject of the namespace %s", ask.ID, namespace)
	}
	done.ID = ask.ID
	if done.Versions, err = r.registry.Retire(ctx, ask); err != nil {
		return done, err
	}
	r.Log.Info("retirement", "skill", ask.ID, "versions", done.Versions, "undone", ask.Undo)
	choice, err := r.registry.Choose(ctx, ask.ID)
	if choice != nil {
		done.Current = choice.Version
	}
	return done, err
}
