package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/load"
	"github.com/skillbus/skillbus/skills"
)

// The interfaces. The last two also choose the bus that a case runs on.
const (
	viaGo     = "Go"
	viaNATS   = "NATS"
	viaHTTP   = "HTTP"
	viaMCP    = "MCP, HTTP"
	viaStdio  = "MCP, stdio"
	viaCLI    = "command line"
	viaModel  = "a scripted model"
	viaQdrant = "Go, with Qdrant"
)

// through has a case for each interface, which asks and expects success.
func through(vias []string, by dimension, g growth, feature string, request func(*trial) bus.Request) (cases []widthCase) {
	for _, via := range vias {
		cases = append(cases, widthCase{by, g, feature, via, func(t *trial) {
			req := request(t)
			t.restart()
			t.ask(via, req)
		}})
	}
	return cases
}

// command is the case of a command line that needs no preparation. It is named by its
// words, in which $N is the size, $RUN the oldest run and $OUT a new file.
func command(by dimension, g growth, line string) widthCase {
	return widthCase{by, g, "`" + line + "`", viaCLI, func(t *trial) {
		t.cli(strings.Fields(strings.NewReplacer("$N", fmt.Sprint(t.n), "$RUN", oldestRun, "$OUT", "out/"+bus.NewID()).Replace(line))...)
	}}
}

// after is the case of a command line on something that each repeat makes first, which stands for $IT.
func after(by dimension, g growth, line string, prepare func(*trial) string) widthCase {
	return widthCase{by, g, "`" + line + "`", viaCLI, func(t *trial) {
		it := prepare(t)
		t.restart()
		command(by, g, strings.ReplaceAll(line, "$IT", it)).do(t)
	}}
}

// widthCases are in the order in which they run. Those by stored runs come first, since the others add runs.
func widthCases() []widthCase {
	everyDoor := []string{viaGo, viaNATS, viaHTTP, viaMCP, viaStdio, viaCLI}
	planDoors, goOnly := everyDoor[:3], everyDoor[:1]
	echo := func(skill string) func(*trial) bus.Request {
		return func(t *trial) bus.Request { return call(skill, t.n) }
	}
	small := func(*trial) bus.Request { return call(goSkill, 30) }
	words := func(t *trial) bus.Request { return bus.Request{Text: t.words()} }
	waiting := func(skill string, status bus.Status) func(*trial) string {
		return func(t *trial) string {
			return t.run(bus.Request{Skill: skill, Confirm: status == bus.NeedsReview}, status).ID
		}
	}
	approval := func(t *trial) bus.Action {
		defer t.restart()
		run := t.run(bus.Request{Skill: "kit/send"}, bus.NeedsApproval)
		return bus.Action{ID: run.ID, Wait: append(run.Waiting, bus.Wait{})[0].ID}
	}
	ran := func(request func(*trial) bus.Request) func(*trial) string {
		return func(t *trial) string { return t.run(request(t), bus.Succeeded).ID }
	}
	chain := func(t *trial) bus.Request { return load.Plan{Steps: t.n}.Request(load.Namespace) }

	return slices.Concat(
		[]widthCase{
			command(byRuns, linear, "trace export -o $OUT"),
			command(byRuns, flat, "trace export --run $RUN -o $OUT"),
			after(byRuns, linear, "trace verify $IT --key trace.pub", (*trial).bundle),
			after(byRuns, linear, "trace replay $IT", (*trial).bundle),
			after(byRuns, linear, "trace replay $IT --against pack --against go.json", (*trial).bundle),
			command(byRuns, linear, "trace tail --all --no-follow"),
			command(byRuns, flat, "trace tail --run $RUN --no-follow"),
			command(byRuns, flat, "trace key"),
			after(byRuns, flat, "trace erase --user $IT --yes", func(t *trial) string {
				return t.run(bus.Request{Skill: "kit/http", User: bus.NewID()}, bus.Succeeded).User
			}),

			{byRuns, flat, "get a run", viaGo, func(t *trial) { t.check(second(t.client.Get(t.ctx, oldestRun))) }},
			{byRuns, flat, "get a run", viaNATS, func(t *trial) { t.nats("runs.default.get", jsonx.Must(bus.Action{ID: oldestRun})) }},
			{byRuns, flat, "get a run", viaHTTP, func(t *trial) { t.http("/v1/runs/"+oldestRun, nil) }},
			{byRuns, flat, "get a run", viaMCP, func(t *trial) { t.mcp(viaMCP, "get-run", toolArgs{Run: oldestRun}) }},
			{byRuns, flat, "a run's timeline", viaHTTP, func(t *trial) { t.http("/v1/runs/"+oldestRun+"/timeline", nil) }},
			{byRuns, flat, "a run's events", viaHTTP, func(t *trial) { t.http("/v1/runs/"+oldestRun+"/events", nil) }},
			command(byRuns, flat, "runs show $RUN"),
			command(byRuns, flat, "runs watch $RUN"),
			command(byRuns, flat, "runs output $RUN"),
			{byRuns, flat, "list runs", viaGo, func(t *trial) { t.check(second(t.client.List(t.ctx, bus.Query{}))) }},
			{byRuns, flat, "list runs", viaNATS, func(t *trial) { t.nats("runs.default.list", []byte("{}")) }},
			{byRuns, flat, "list runs", viaHTTP, func(t *trial) { t.http("/v1/runs", nil) }},
			command(byRuns, flat, "runs list"),
			command(byRuns, flat, "runs list --status needs_approval"),
			command(byRuns, flat, "runs list --status failed"),

			{byRuns, flat, "approve", viaGo, func(t *trial) { t.check(second(t.client.Approve(t.ctx, approval(t)))) }},
			{byRuns, flat, "approve", viaNATS, func(t *trial) { t.nats("runs.default.approve", jsonx.Must(approval(t))) }},
			{byRuns, flat, "approve", viaHTTP, func(t *trial) {
				a := approval(t)
				t.http("/v1/runs/"+a.ID+"/approve", fmt.Appendf(nil, `{"wait": %q}`, a.Wait))
			}},
			after(byRuns, flat, "runs approve $IT", waiting("kit/send", bus.NeedsApproval)),
			after(byRuns, flat, "runs deny $IT", waiting("kit/send", bus.NeedsApproval)),
			after(byRuns, flat, "runs cancel $IT", waiting("kit/send", bus.NeedsApproval)),
			after(byRuns, flat, "runs settle $IT --outcome succeeded", waiting("kit/hang", bus.NeedsReview)),
			after(byRuns, flat, "runs answer $IT 7", func(t *trial) string { return t.run(bus.Request{Text: "reserve seats"}, bus.NeedsInput).ID }),
			command(byRuns, flat, "doctor"),
		},
		through(everyDoor, byRuns, flat, "call a skill", small),

		through(goOnly, bySkills, flat, "call a skill", small),
		through(append(everyDoor, viaModel, viaQdrant), bySkills, linear, "ask in words", words),
		[]widthCase{
			{bySkills, linear, "search", viaGo, func(t *trial) { t.check(second(t.client.Search(t.ctx, t.words()))) }},
			{bySkills, linear, "search", viaQdrant, func(t *trial) { t.check(second(t.client.Search(t.ctx, t.words()))) }},
			{bySkills, linear, "search", viaNATS, func(t *trial) { t.nats("catalog.default.search", jsonx.Must(bus.SearchQuery{Text: t.words()})) }},
			{bySkills, linear, "search", viaHTTP, func(t *trial) { t.http("/v1/search?text="+strings.ReplaceAll(t.words(), " ", "+"), nil) }},
			{bySkills, linear, "search", viaMCP, func(t *trial) { t.mcp(viaMCP, "search-skills", toolArgs{Query: t.words()}) }},
			{bySkills, linear, "list all skills", viaGo, func(t *trial) { t.check(second(t.client.Skills(t.ctx))) }},
			{bySkills, linear, "a page of skills", viaNATS, func(t *trial) { t.nats("catalog.default.list", []byte("{}")) }},
			{bySkills, linear, "a page of skills", viaHTTP, func(t *trial) { t.http("/v1/skills", nil) }},
			{bySkills, flat, "add a skill and find it", viaGo, (*trial).addAndFind},
			command(bySkills, linear, "skills list"),
			command(bySkills, flat, "skills show kit/send"),
			{bySkills, flat, "`skills retire`, and `--undo`", viaCLI, func(t *trial) {
				t.cli("skills", "retire", "kit/spare")
				t.cli("skills", "retire", "kit/spare", "--undo")
			}},
			command(bySkills, flat, "skills new $OUT/greet"),
			command(bySkills, linear, "skills lint pack --ignore effects-http"),
			command(bySkills, linear, "skills pack pack -o $OUT.zip"),
			command(bySkills, linear, "skills test pack kit/command --args {}"),
			command(bySkills, linear, "skills import tools.json --url http://127.0.0.1/mcp --namespace tools -o $OUT"),
			{bySkills, linear, "`skills suggest`", viaModel, func(t *trial) { t.cli("skills", "suggest", "--skills", "pack", "kit/spare") }},
			command(bySkills, linear, "eval --skills pack --cases cases.jsonl"),
			{bySkills, linear, "`run`, from start to exit", viaCLI, func(t *trial) { t.cli("run", "--skills", "pack", "--data", "out/own", t.words()) }},
		},

		through(planDoors, bySteps, linear, "a plan of steps in turn", chain),
		through(goOnly, bySteps, linear, "a plan of steps at once", func(t *trial) bus.Request {
			return load.Plan{Steps: t.n, FanOut: true}.Request(load.Namespace)
		}),
		through(everyDoor, bySteps, linear, "a workflow", func(t *trial) bus.Request { return bus.Request{Skill: fmt.Sprint("kit/flow", t.n)} }),
		through(goOnly, bySteps, linear, "a skill that calls skills", func(t *trial) bus.Request {
			return bus.Request{Skill: "kit/parent", Args: skills.Args{"calls": jsonx.Must(t.n)}}
		}),
		[]widthCase{
			after(bySteps, linear, "runs show $IT", ran(chain)),
			after(bySteps, linear, "trace tail --run $IT --no-follow", ran(chain)),
		},

		through(everyDoor, byPayload, linear, "a Go skill", echo(goSkill)),
		through(goOnly, byPayload, linear, "a command skill", echo("kit/command")),
		through(goOnly, byPayload, linear, "a Python skill", echo("kit/python")),
		through(goOnly, byPayload, linear, "an HTTP skill", echo("kit/http")),
		through(goOnly, byPayload, linear, "an MCP skill", echo("kit/mcp")),
		through([]string{viaModel}, byPayload, linear, "a prompt skill", echo("kit/prompt")),
		[]widthCase{
			after(byPayload, linear, "runs output $IT", ran(echo(goSkill))),
			after(byPayload, linear, "runs show $IT", ran(echo(goSkill))),
		},

		through([]string{viaGo, viaModel}, byText, linear, "ask in words", func(t *trial) bus.Request {
			return bus.Request{Text: t.words() + ":\n\n" + prose(t.n, t.repeat)}
		}),
		through(append(everyDoor, viaModel), byTurns, flat, "one more turn", (*trial).nextTurn),
	)
}

// call has an argument of some bytes.
func call(skill string, bytes int) bus.Request {
	return bus.Request{Skill: skill, Args: skills.Args{"n": jsonx.Must(0), "data": jsonx.Must(load.Letters(bytes))}}
}

func second[T any](_ T, err error) error { return err }
