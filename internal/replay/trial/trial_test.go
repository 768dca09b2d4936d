package trial

import (
	"bytes"
	"context"
	"errors"
	"hash/fnv"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/model"
	"github.com/skillbus/skillbus/internal/model/modeltest"
	"github.com/skillbus/skillbus/internal/replay"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/router/decide"
	"github.com/skillbus/skillbus/router/policy"
	"github.com/skillbus/skillbus/router/prefilter"
	"github.com/skillbus/skillbus/skills"
)

const (
	mailMarch = "Turn the north's sales data for March 2026 into a report and email it to the team"
	convert   = "convert 100 dollars to euros"
	stock     = "check the stock of laptops"
)

var mailCall = bus.Request{Skill: "mail/send_email", Args: bustest.Args(`{"to": ["a@example.com"], "subject": "Hi", "body": "Hello"}`), Confirm: true}

func same(*world) {}

func TestTheSameSetupChangesNothing(t *testing.T) {
	s := newStage(t, router.Options{Timezone: must(time.LoadLocation("Pacific/Kiritimati"))})
	s.act(s.say(mailMarch, bus.NeedsApproval), (*bus.Client).Approve, "")
	s.act(s.say(mailMarch, bus.NeedsApproval), (*bus.Client).Deny, "")
	s.act(s.say(mailMarch, bus.NeedsApproval), (*bus.Client).Cancel, "")
	s.act(s.say("convert dollars to euros", bus.NeedsInput), (*bus.Client).Answer, "40")
	s.act(s.say("is the large room free tomorrow afternoon", bus.NeedsInput), (*bus.Client).Answer, "1")
	s.say("book a room", bus.NeedsInput)
	if run := s.say("what is the company policy on pet insurance", bus.Succeeded); len(run.Steps) < 2 {
		t.Errorf("the run was not planned again: %+v", run.Steps)
	}
	s.say("tell me a joke", bus.NoMatch)
	for _, req := range []bus.Request{
		{Text: "find free time tomorrow"},
		{Text: "find free time tomorrow", Timezone: "Pacific/Pago_Pago"},
		{Text: "convert dollars to euros", Inputs: bustest.Args(`{"amount": 7}`)},
		{Text: mailMarch, DryRun: true},
		{Text: "check the stock of laptops and don't convert 5 dollars unless it rains"},
		{Text: convert, Timezone: "Nowhere"},
		{Skill: "lab/flaky"}, {Skill: "lab/parent"}, {Skill: "lab/flow"}, {Skill: "lab/none"}, mailCall,
		{Plan: skills.Plan{{ID: "a", Skill: "lab/blob"}, {Skill: "text/word_count", Args: bustest.Args(`{"text": {"$from": "a", "path": "/text"}}`)}}},
		{Conversation: "a", Text: mailMarch}, {Conversation: "a", Text: "make it April 2026"}, {Conversation: "a", Text: "yes"}, {Conversation: "a", Text: "never mind"},
		{Conversation: "b", Text: "convert dollars to euros"}, {Conversation: "b", Text: "30"}, {Conversation: "b", Text: "make it 250"},
		{ID: "first", Conversation: "c", Text: "book a room"}, {Conversation: "c", Text: stock},
	} {
		must(s.Client("").Ask(s.Ctx, req))
	}
	var all []*replay.Run
	kinds := ""
	for run, err := range s.runs() {
		all = append(all, must(run, err))
		if err := run.Check(); err != nil {
			t.Errorf("%v: %v", run.Key(), err)
		}
		for _, record := range run.Records {
			kinds += string(record.Body[:min(len(record.Body), 4000)])
		}
	}
	for _, kind := range []string{`"joined"`, `"turns"`, `"called"`, `"ticked"`, `"checked"`, `"rejected"`, `"stored"`} {
		if !strings.Contains(kinds, kind) {
			t.Errorf("the recording has no %s", kind)
		}
	}
	unchanged(t, s.try(same))
	// Nor does a new version, owner or timeout.
	unchanged(t, s.try(func(w *world) {
		for _, skill := range s.skills {
			w.edit(skill.ID, func(m *skills.Manifest) { m.Version, m.Owner, m.Timeout = "9.0.0", "us", skills.Duration(time.Hour) })
		}
	}))

	inOrder := func(yield func(*replay.Run, error) bool) {
		for _, run := range all {
			if !yield(run, nil) {
				return
			}
		}
	}
	slices.Reverse(all)
	unchanged(t, must(s.attempt(inOrder, same)))
	all = slices.DeleteFunc(all, func(run *replay.Run) bool {
		return run.Key().Run == "first"
	})
	if r := must(s.attempt(inOrder, same)); r.Skipped != 1 || r.Changed != 0 {
		t.Errorf("without a conversation's first turn, got %+v", r)
	}
}

func TestChangesOfSkills(t *testing.T) {
	s := newStage(t, router.Options{})
	for range 3 {
		s.say(convert, bus.Succeeded)
	}
	s.say(stock, bus.Succeeded)
	s.say("tell me a joke", bus.NoMatch)
	s.act(s.say(mailMarch, bus.NeedsApproval), (*bus.Client).Approve, "")
	s.ask("", bus.Request{Skill: "lab/parent"}, bus.Succeeded)
	s.ask("", bus.Request{Skill: "lab/flow"}, bus.Succeeded)
	steal := func(m *skills.Manifest) {
		m.Description, m.Trigger, m.Priority = "Converts dollars to euros.", skills.Strings{convert, "convert dollars to euros"}, 5
	}

	r := s.try(func(w *world) { w.edit("inventory/check_stock", steal) })
	expect(t, "a used skill steals", r, "3 plan: finance/convert_currency ⇒ inventory/check_stock; +[inventory/check_stock] -[finance/convert_currency]; by skill(inventory/check_stock) description: \"Looks up", "!effect")
	if want := (Traffic{Skill: "finance/convert_currency", Before: 3, Lost: 3}); !slices.Contains(r.Traffic, want) {
		t.Errorf("the traffic is %+v", r.Traffic)
	}
	r = s.try(func(w *world) { w.edit("rooms/book_room", steal) })
	expect(t, "an unused skill steals", r, "effect rooms/book_room reached asks=true; by ?skill(rooms/book_room)", "!skill(finance")
	if r.NewEffects != 3 || r.ChangedPlans != 3 || r.Same != 5 {
		t.Errorf("got %+v", r)
	}
	for name, c := range map[string]struct {
		change func(*world)
		want   []string
	}{
		"a new skill": {func(w *world) {
			w.skills = append(w.skills, skillOf(`{"id": "fun/joke", "description": "Tells a joke.", "trigger": ["tell me a joke"], "permission_level": "normal"}`))
		}, []string{"1 plan: no skill ⇒ fun/joke; +[fun/joke] -[]; effect fun/joke reached asks=false; by ?skill(fun/joke) it was no candidate"}},
		"a skill is gone": {func(w *world) { w.remove("text/word_count") }, []string{
			"outcome: a step calls text/word_count ⇒ that call is refused", "plan: lab/flow (text/word_count) ⇒ lab/flow;", "by skill(text/word_count) it is not among", "!unknown"}},
		"a mail says that it only reads": {func(w *world) {
			w.edit("mail/send_email", func(m *skills.Manifest) { m.SideEffects, m.PermissionLevel = nil, skills.ReadOnly })
		}, []string{"1 approval:", "effect mail/send_email unasked asks=false; by skill(mail/send_email) permission_level:"}},
		"a mail declares more": {func(w *world) {
			w.edit("mail/send_email", func(m *skills.Manifest) { m.SideEffects = append(slices.Clone(m.SideEffects), "post") })
		}, []string{"1 effects:", "effect mail/send_email declared asks=true; by skill(mail/send_email) side_effects:"}},
		"a read becomes an effect": {func(w *world) {
			w.edit("inventory/check_stock", func(m *skills.Manifest) { m.PermissionLevel, m.SideEffects, m.CacheTTL = skills.Normal, nil, 0 })
		}, []string{"effect inventory/check_stock declared asks=false; by skill(inventory/check_stock)"}},
		"a dependency": {func(w *world) {
			w.edit("inventory/check_stock", func(m *skills.Manifest) { m.Dependencies = skills.Strings{"rooms/book_room"} })
		}, []string{"effect rooms/book_room reached asks=true; by skill(inventory/check_stock) dependencies: none →", "!skill(rooms"}},
		"a workflow gains a step": {func(w *world) {
			w.edit("lab/flow", func(m *skills.Manifest) {
				m.Run = &skills.Executor{Workflow: append(slices.Clone(m.Workflow()), skills.PlanStep{ID: "b", Skill: "mail/send_email"})}
			})
		}, []string{"effect mail/send_email reached asks=true; by skill(lab/flow) run.workflow:"}},
		"a new required argument": {func(w *world) {
			w.edit("inventory/check_stock", func(m *skills.Manifest) {
				m.InputSchema = []byte(strings.Replace(strings.Replace(string(m.InputSchema), `"properties":{`, `"properties":{"shelf":{"type":"integer"},`, 1), `"required":[`, `"required":["shelf",`, 1))
			})
		}, []string{"1 arguments: inventory/check_stock asks for no argument ⇒ it asks for shelf", "input_schema.properties.shelf: none →"}},
		"a new default": {func(w *world) {
			w.edit("inventory/check_stock", func(m *skills.Manifest) {
				m.InputSchema = []byte(strings.Replace(string(m.InputSchema), `"properties":{`, `"properties":{"shelf":{"type":"integer","default":3},`, 1))
			})
		}, []string{"it gets another shelf"}},
		"an output no longer fits": {func(w *world) {
			w.edit("inventory/check_stock", func(m *skills.Manifest) { m.OutputSchema = []byte(`{"type": "string"}`) })
		}, []string{"1 outcome: inventory/check_stock goes on ⇒ it fails with invalid_output", "output_schema"}},
	} {
		expect(t, name, s.try(c.change), c.want...)
	}
}

func TestARunThatWasGivenUpStillCounts(t *testing.T) {
	s := newStage(t, router.Options{})
	s.act(s.say("book a room", bus.NeedsInput), (*bus.Client).Cancel, "")
	require := func(list string) func(*world) {
		return func(w *world) {
			w.edit("rooms/book_room", func(m *skills.Manifest) {
				m.InputSchema = must(skills.ArgsOf(m.InputSchema)).With(skills.Args{"required": []byte(list)}).JSON()
			})
		}
	}
	expect(t, "gone", s.try(func(w *world) { w.remove("rooms/book_room") }), "-[rooms/book_room]")
	expect(t, "another question", s.try(require(`["date"]`)), "1 arguments:", "+[] -[]", "!effect")
	expect(t, "no question", s.try(require(`[]`)), "effect rooms/book_room reached asks=true")
}

func TestChangesOfPolicy(t *testing.T) {
	rules := func() policy.Policy {
		return policy.Policy{Callers: map[string]policy.Caller{
			"shop": {Namespaces: skills.Strings{"sales", "reporting", "mail", "finance"}}, "guest": {Namespaces: skills.Strings{"inventory"}},
		}}
	}
	s := newStage(t, router.Options{Policy: rules()})
	s.ask("shop", bus.Request{Text: convert}, bus.Succeeded)
	s.ask("guest", bus.Request{Text: convert}, bus.NoMatch)
	s.ask("late", bus.Request{Text: "book a room"}, bus.Failed)
	s.ask("shop", mailCall, bus.Succeeded)
	s.act(s.ask("shop", bus.Request{Text: mailMarch}, bus.NeedsApproval), (*bus.Client).Approve, "")
	under := func(edit func(*policy.Policy)) *Report {
		return s.try(func(w *world) { w.Policy = new(rules()); edit(w.Policy) })
	}
	unchanged(t, s.try(same))
	var own bytes.Buffer
	must(s.Client("shop").Export(s.Ctx, bus.Export{}, &own))
	alone := func(yield func(*replay.Run, error) bool) { replay.Bundle(bytes.NewReader(own.Bytes()), nil)(yield) }
	if _, err := s.attempt(alone, same); !errors.Is(err, errNoPolicy) {
		t.Errorf("one caller's bundle, with no policy to try, gives %v", err)
	}
	unchanged(t, must(s.attempt(alone, func(w *world) { w.Policy = new(rules()) })))
	expect(t, "no policy to compare with", must(s.attempt(alone, func(w *world) { w.Policy = new(rules()); w.Policy.Callers["shop"] = policy.Caller{} })),
		"by ?policy() it is another one", "!skill(")
	unchanged(t, under(func(p *policy.Policy) { p.Limits.Rate = 5 }))
	for name, c := range map[string]struct {
		edit func(*policy.Policy)
		want []string
	}{
		"a grant": {func(p *policy.Policy) { p.Callers["guest"] = policy.Caller{Namespaces: skills.Strings{"finance"}} },
			[]string{"1 plan: no skill ⇒ finance/convert_currency", "by policy(finance/convert_currency) guest may now use it"}},
		"a new caller": {func(p *policy.Policy) { p.Callers["late"] = policy.Caller{Namespaces: skills.Strings{"rooms"}} },
			[]string{"fails with forbidden ⇒ rooms/book_room", "effect rooms/book_room reached", "late is now a caller"}},
		"a caller is gone": {func(p *policy.Policy) { delete(p.Callers, "shop") }, []string{"finance/convert_currency ⇒ fails with forbidden", "shop is no longer a caller"}},
		"a limit":          {func(p *policy.Policy) { p.Limits.Steps = 2 }, []string{"fails with limit", "limits: steps: 100 → 2"}},
		"a shorter wait":   {func(p *policy.Policy) { p.Limits.Wait = 1 }, []string{"it is expired", "limits: wait:"}},
		"no more asking": {func(p *policy.Policy) {
			p.AutoApproveAbove, p.AutoApproveSkills = 0.5, skills.Strings{"mail/send_email"}
		},
			[]string{"1 approval:", "effect mail/send_email unasked asks=false; by policy(mail/send_email) auto_approve_above"}},
		"approvers": {func(p *policy.Policy) {
			p.Namespaces = map[string]policy.Namespace{"mail": {Approvers: skills.Strings{"guest"}}}
		},
			[]string{"runs unasked ⇒ it needs the approval of guest", "needs its user's approval ⇒ it needs the approval of guest", "!effect"}},
	} {
		expect(t, name, under(c.edit), append(c.want, "!skill(", "!unknown")...)
	}
	r := s.try(func(w *world) { w.Decider = decide.Cautious{Decider: w.Decider, Min: 1} })
	expect(t, "a higher bar", r, "by ?policy() the plan and its confidence are the same", "!skill(", "!unknown")
}

func modelAt(server *modeltest.Server, name string) decide.Decider {
	return decide.Model{Chat: must(model.New(model.Options{Name: name, BaseURL: server.URL}))}
}

// planning is a model that plans a skill, and leaves the arguments to what the request plainly says.
func planning(t *testing.T, plan ...string) *modeltest.Server {
	return modeltest.Serve(t, func(req modeltest.Request) modeltest.Reply {
		if strings.Contains(string(req.Body), "selected_skills") {
			return modeltest.Plan(plan...)
		}
		return modeltest.Say(`{}`)
	})
}

func TestChangesOfModel(t *testing.T) {
	s := newStage(t, router.Options{Decider: modelAt(planning(t, "finance/convert_currency"), "one")})
	for range 6 {
		s.say(convert, bus.Succeeded)
	}
	asking := func(server *modeltest.Server, name string) func(*world) {
		return func(w *world) { w.Decider = modelAt(server, name) }
	}
	again := planning(t, "finance/convert_currency")
	unchanged(t, s.try(asking(again, "one")))
	// A second call for the arguments is for a test that runs through midnight.
	if calls := len(again.Requests()); calls < 2 || calls > 3 {
		t.Errorf("six identical requests took %d calls", calls)
	}
	if r := s.try(asking(again, "two")); r.Changed != 0 || len(r.Setup) != 1 {
		t.Errorf("another model that agrees gives %+v", r)
	}
	expect(t, "the same model", s.try(asking(planning(t), "one")), "6 plan:", "by model() the model answers differently", "!skill(")
	expect(t, "another model", s.try(asking(planning(t), "two")), "by model() the model one decided, and now the model two does", "!skill(")

	down := modeltest.Serve(t, func(modeltest.Request) modeltest.Reply { return modeltest.Fail(http.StatusServiceUnavailable, "later") })
	if r, err := s.attempt(s.runs(), asking(down, "one")); err == nil || !strings.Contains(err.Error(), "no decision within") {
		t.Errorf("an outage gives %v and %+v", err, r)
	}
}

// hashing is an encoder that spreads words over a few dimensions by its seed.
type hashing byte

func (seed hashing) Encode(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		v, norm := make([]float32, 32), 0.0
		for word := range strings.FieldsSeq(strings.ToLower(text) + " .") {
			h := fnv.New32a()
			h.Write(append([]byte{byte(seed)}, word...))
			v[h.Sum32()>>8%32]++
		}
		for _, x := range v {
			norm += float64(x * x)
		}
		for i := range v {
			v[i] /= float32(math.Sqrt(norm))
		}
		vectors = append(vectors, v)
	}
	return vectors, nil
}

func (seed hashing) options() prefilter.Options {
	return prefilter.Options{Open: func(context.Context) (prefilter.Encoder, prefilter.VectorCache, error) { return seed, nil, nil }}
}

func TestAnotherEncoderIsNotBlamedOnASkill(t *testing.T) {
	search := prefilter.New(hashing(1).options())
	t.Cleanup(search.Close)
	s := newStage(t, router.Options{Prefilter: search})
	for _, text := range []string{convert, stock, mailMarch, "how many words", "sales", "the meeting", "free room", "travel expenses"} {
		must(s.Client("").Ask(s.Ctx, bus.Request{Text: text}))
	}
	unchanged(t, s.try(func(w *world) { w.search = hashing(1).options() }))
	expect(t, "none", s.try(same), "by encoder() the recording had an encoder", "!skill(", "!unknown")
	expect(t, "another", s.try(func(w *world) { w.search = hashing(2).options() }), "this is another encoder", "!skill(", "!unknown")
}
