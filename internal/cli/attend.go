package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
)

// attendant sees one run through: it shows its steps, puts its waits to the
// person, and says how it ended.
type attendant struct {
	*link
	story *story
	// yes approves whatever asks for approval.
	yes  bool
	last *bus.Run

	// chatting says that the person's next words go to the run's conversation, so
	// they answer its question or take the place of its approval.
	chatting bool
	// earlier attended the turn before, whose run this one may go on with.
	earlier *attendant
	// instead is what the person said in place of an approval.
	instead string
}

func (l *link) attend(yes bool) *attendant { return &attendant{link: l, story: newStory(l), yes: yes} }

var (
	errNoWorker = errors.New("no worker here runs the step")
	errNoRouter = errors.New("no router answered in time; the request is stored, and expires when one takes it")
)

// routerPatience is how long a router's silence goes unremarked.
const routerPatience = 3 * time.Second

func (a *attendant) submit(ctx context.Context, req bus.Request) error {
	if req.Timeout > 0 && !a.own {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, req.Timeout.Std()+routerPatience, errNoRouter)
		defer cancel()
	}
	err := a.follow(ctx, req.ID, func(ctx context.Context, changed func(*bus.Run)) (*bus.Run, error) {
		return a.AskWatching(ctx, req, changed)
	})
	if errors.Is(err, context.Canceled) && (a.own || a.chatting) {
		// Else the run would go on, unwatched, whenever the folder is next opened.
		return a.interrupt(ctx, req.ID)
	}
	if errors.Is(err, context.Canceled) && a.last == nil {
		return fmt.Errorf("interrupted before a router answered; the request may be stored, so see %s", a.command("watch", "", []string{req.ID}))
	}
	return a.finish(ctx, err)
}

// interrupt cancels a run, and says how it stands.
func (a *attendant) interrupt(ctx context.Context, id string) error {
	ctx = context.WithoutCancel(ctx)
	action := bus.Action{ID: id, User: a.flags.User, Reason: "interrupted"}
	run, err := a.Cancel(ctx, action)
	if errors.Is(err, bus.ErrNotWaiting) { // it has just ended
		run, err = a.Show(ctx, action)
	}
	if err != nil {
		return fmt.Errorf("interrupted, but the run may go on: %w; see %s", err, a.command("watch", "", []string{id}))
	}
	a.see(run)
	return a.leave(ctx)
}

// see takes a run's latest state. If the turn before has told of that run, its story goes on.
func (a *attendant) see(run *bus.Run) {
	if a.last = run; a.earlier != nil && a.earlier.last.ID == run.ID {
		a.story = a.earlier.story
	}
}

// resume follows a run that exists.
func (a *attendant) resume(ctx context.Context, run *bus.Run) error {
	a.last = run
	return a.finish(ctx, a.watch(ctx))
}

func (a *attendant) watch(ctx context.Context) error {
	if a.last.Status.Ended() {
		return nil
	}
	if a.last.Caller != a.caller() { // another team's subjects are not ours to listen to
		return a.poll(ctx, func(run *bus.Run) bool { return run.Status == bus.Running })
	}
	return a.follow(ctx, a.last.ID, func(ctx context.Context, changed func(*bus.Run)) (*bus.Run, error) {
		return a.Watch(ctx, a.last.ID, changed)
	})
}

// poll looks at the run again for as long as a condition holds.
func (a *attendant) poll(ctx context.Context, while func(*bus.Run) bool) error {
	for a.story.progress(a.last); while(a.last); a.story.progress(a.last) {
		wire.Sleep(ctx, 100*time.Millisecond)
		run, err := a.Show(ctx, bus.Action{ID: a.last.ID, Caller: a.last.Caller, User: a.flags.User})
		if err == nil {
			a.last = run
		} else if !errors.Is(err, bus.ErrUnavailable) {
			return err
		}
	}
	return nil
}

// follow shows a run's changes until it rests.
func (a *attendant) follow(ctx context.Context, id string, until func(context.Context, func(*bus.Run)) (*bus.Run, error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	silence := time.AfterFunc(routerPatience, func() {
		if !a.own {
			a.warnf("The run %s waits for a router.", id)
		}
	})
	defer silence.Stop()
	run, err := until(ctx, func(run *bus.Run) {
		silence.Stop()
		a.see(run)
		a.story.progress(run)
		if a.own && run.Status == bus.Running && !run.DryRun && !working(run) && slices.ContainsFunc(run.Steps, func(st bus.Step) bool { return st.NoWorker }) {
			stop(errNoWorker)
		}
	})
	if err != nil {
		if ctx.Err() != nil {
			return cause(ctx)
		}
		return err
	}
	a.see(run)
	return nil
}

// cause is why a context ended, with any signal as context.Canceled.
func cause(ctx context.Context) error {
	if err := context.Cause(ctx); errors.Is(err, errNoWorker) || errors.Is(err, errNoRouter) {
		return err
	}
	return context.Canceled
}

// working reports whether a worker has one of the run's steps, or is about to. A
// step whose child has not ended only waits.
func working(run *bus.Run) bool {
	return slices.ContainsFunc(run.Steps, func(st bus.Step) bool {
		awaited := func(child bus.Step) bool { return child.Parent == st.ID && marks[child.Status] == "" }
		return st.Status == bus.StepRunning && !st.NoWorker && !slices.ContainsFunc(run.Steps, awaited)
	})
}

// finish deals with each wait that it can, after err from following the run.
func (a *attendant) finish(ctx context.Context, err error) error {
	for err == nil && a.last.Status.Waiting() {
		var acted bool
		if acted, err = a.respond(ctx); !acted {
			break
		}
		err = a.watch(ctx)
	}
	if a.chatting && a.last != nil && errors.Is(err, context.Canceled) {
		return a.interrupt(ctx, a.last.ID)
	}
	if a.instead != "" {
		return exitWaiting
	}
	// A step that runs beside a wait would be cut short by this process's end.
	if err == nil && a.own && !a.chatting {
		err = a.poll(ctx, working)
	}
	if a.last == nil || err != nil && !errors.Is(err, errNoWorker) && ctx.Err() == nil {
		return err
	}
	return a.leave(context.WithoutCancel(ctx))
}

// respond ends one wait, if the flags or the person say how.
func (a *attendant) respond(ctx context.Context) (acted bool, err error) {
	for _, w := range a.last.Waiting {
		granted := a.yes && w.Kind == bus.Approval
		if !granted && !a.interactive || a.chatting && w.Kind == bus.Question {
			continue
		}
		a.story.results(ctx, a.last)
		a.story.wait(w)
		action := bus.Action{ID: a.last.ID, Caller: a.last.Caller, User: a.flags.User, Wait: w.ID}
		verb := a.Approve
		if !granted {
			if verb = a.consult(ctx, w, &action); verb == nil {
				return false, nil
			}
		}
		run, err := verb(ctx, action)
		switch {
		case errors.Is(err, bus.ErrForbidden): // it waits for another approver
			a.warnf("%v", err)
			continue
		case errors.Is(err, bus.ErrNotWaiting): // someone else was quicker, or it has expired
			a.warnf("%v", err)
			run, err = a.Show(ctx, action)
		case err == nil && granted:
			a.printf("  Approved by --yes.")
		}
		if err == nil {
			a.last = run
		}
		return err == nil, err
	}
	return false, nil
}

type verb = func(context.Context, bus.Action) (*bus.Run, error)

// consult asks the person, and completes the action. Nil leaves the run waiting.
func (a *attendant) consult(ctx context.Context, w bus.Wait, action *bus.Action) verb {
	question := map[bus.WaitKind]string{
		bus.Approval: "Approve? [y]es, [n]o, or Enter for later:",
		bus.Question: "Answer, or Enter for later:",
		bus.Review:   "Did it take effect? [y]es, [n]o, no and [r]etry, or Enter for later:",
	}[w.Kind]
	open := a.chatting && w.Kind == bus.Approval
	if open {
		question = "Approve? [y]es, [n]o, a change, or Enter for later:"
	}
	for {
		line, err := a.readLine(ctx, question+" ")
		reply := map[string]bus.Settlement{
			"y": bus.Done, "yes": bus.Done, "是": bus.Done, "n": bus.NotDone, "no": bus.NotDone, "否": bus.NotDone, "r": bus.TryAgain, "retry": bus.TryAgain,
		}[strings.ToLower(line)]
		switch {
		case err != nil || line == "":
			return nil
		case w.Kind == bus.Question:
			action.Text = line
			return a.Answer
		case w.Kind == bus.Review && reply != "":
			action.Outcome = reply
			return a.Settle
		case reply == bus.Done:
			return a.Approve
		case reply == bus.NotDone:
			return a.Deny
		case open && !slip(line):
			a.instead = line
			return nil
		}
	}
}

// slip reports whether a reply is too short to be a request, as a mistyped yes is.
func slip(line string) bool {
	return utf8.RuneCountInString(line) < 3 || plainWord.MatchString(line)
}

// leave prints the run as it stands, and returns its exit status.
func (a *attendant) leave(ctx context.Context) error {
	onlyAsks := a.last.Status == bus.NeedsInput && !slices.ContainsFunc(a.last.Waiting, func(w bus.Wait) bool { return w.Kind != bus.Question })
	if a.chatting && onlyAsks && !a.json { // the next line answers, so no command is needed
		a.story.results(ctx, a.last)
		a.story.wait(a.last.Waiting[0])
	} else {
		a.story.tell(ctx, a.last)
	}
	switch {
	case a.last.Status == bus.Succeeded:
		return nil
	case a.last.Status.Waiting():
		return exitWaiting
	}
	return exitFailed
}
