package mcpdoor

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/jsonx"
)

func TestTheToolsStaySmallWithThousandsOfSkills(t *testing.T) {
	o := newOffice(t)
	a := o.connect(overHTTP, "sam", nil)
	tools := func() string { return string(jsonx.Must(must(a.session.ListTools(o.Ctx, nil)).Tools)) }
	few := tools()
	contains(t, few, "using-agent-skills", "live", "never guess")
	if t.Logf("the tools have %d bytes", len(few)); len(few) > 1700 { // about 400 tokens
		t.Error("that is too many")
	}

	var many []bustest.Skill
	for i := range 4000 {
		many = append(many, bustest.Skill{Handler: bustest.Echo, Manifest: fmt.Sprintf(
			`{"id": "zoo/s%d", "description": "Weighs the animal k%dq.", "side_effects": [], "input_schema": {"unit": "string"}}`, i, i)})
	}
	o.Worker(many...)
	equal(t, "the tools", tools(), few)
	found := a.call("search-skills", `{"query": "weigh k3456q"}`).text
	if !strings.HasPrefix(found, "zoo/s3456: Weighs") || !strings.Contains(found, `"unit"`) || len(found) > 1000 {
		t.Errorf("found %s", found)
	}
	a.use(`{"skill": "zoo/s3456", "args": {"unit": "kg"}}`).is(bus.Succeeded).says(`{"unit":"kg"}`)
}

func TestQuestions(t *testing.T) {
	o := newOffice(t)
	a := o.connect(overHTTP, "sam", nil)
	asked := a.use(`{"request": "weather forecast"}`).is(bus.NeedsInput)
	answer := func(to reply, text string) reply {
		return a.call("answer-question", `{"run": %q, "question": %q, "answer": %q}`, to.run.ID, to.run.Waiting[0].ID, text)
	}
	asked.says("answer-question", asked.run.Waiting[0].ID, "city")
	next := answer(asked, "北京").is(bus.NeedsInput)
	equal(t, "the question after an answer came twice", answer(asked, "北京").is(bus.NeedsInput).run.Waiting[0].ID, next.run.Waiting[0].ID)
	answer(next, "中国").is(bus.Succeeded).says(`{"city":"北京","country":"中国"}`)

	a.use(`{"request": "weather forecast", "args": {"city": "Oslo", "country": "Norway"}}`).is(bus.Succeeded)

	a.use(`{"request": "weather forecast", "conversation": "c"}`).is(bus.NeedsInput)
	a.use(`{"request": "Monaco", "conversation": "c"}`).is(bus.NeedsInput)
	a.use(`{"request": "Monaco", "conversation": "c"}`).is(bus.Succeeded).says(`{"city":"Monaco","country":"Monaco"}`)
}

func TestALargeOutputIsReadInPages(t *testing.T) {
	o := newOffice(t)
	a := o.connect(overHTTP, "sam", nil)
	long := strings.Repeat("报告", 15_000)
	r := a.use(fmt.Sprintf(`{"skill": "test/echo", "args": {"text": %q}}`, long)).is(bus.Succeeded).says("90011 bytes", "get-run")
	if len(r.text) > 2000 {
		t.Errorf("the text has %d bytes", len(r.text))
	}
	var read string
	for more := true; more; {
		page := a.call("get-run", `{"run": %q, "step": "s1", "path": "/text", "offset": %d}`, r.run.ID, len(read))
		read += page.Content[0].(*mcp.TextContent).Text
		if more = len(page.Content) > 1; more {
			page.says(fmt.Sprintf(`"offset": %d,`, len(read)))
		}
	}
	equal(t, "all pages being the whole", read == long, true)
	a.call("get-run", `{"run": %q, "offset": -1}`, r.run.ID).refused("offset")
	a.call("get-run", `{"run": %q, "path": "/none"}`, r.run.ID).refused("/none")
	a.call("get-run", `{"run": %q, "step": "s9"}`, r.run.ID).refused("no step")
}

func TestResultsSayWhatToDo(t *testing.T) {
	o := newOffice(t)
	a := o.connect(overHTTP, "sam", nil)
	done := a.use(meter).is(bus.Succeeded)
	var onBus any
	must(0, json.Unmarshal(jsonx.Must(must(o.client.Get(o.Ctx, done.run.ID))), &onBus))
	equal(t, "the structured content", string(jsonx.Must(done.StructuredContent)), string(jsonx.Must(onBus)))

	a.use(`{"request": "juggle xylophones"}`).is(bus.NoMatch).says("Do not make up")
	a.use(`{"skill": "test/none"}`).is(bus.Failed).says("test/none")
	a.use(`{}`).refused(`give either "request"`)
	a.use(`{"request": "a", "skill": "test/echo"}`).refused(`give either "request"`)
	a.use(`{"request": 1}`).refused("request")
	a.call("get-run", `{"run": "none"}`).refused("not_found")
	a.call("answer-question", `{"run": "none"}`).refused(`"question"`)
	a.call("search-skills", `{"query": " "}`).refused(`"query"`)
	a.call("search-skills", `{"query": "xylophones"}`).says("No skill fits")
	a.call("search-skills", `{"query": "test/mail"}`).says("test/mail (asks a person first): Sends a mail.", `"required":["to"]`)
}
