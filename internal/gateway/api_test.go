package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/lint"
	"github.com/skillbus/skillbus/internal/wire"
)

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	s := newSite(t)
	served := s.call(200, "", openAPIPath, "")
	routes, described := []string{"get " + openAPIPath}, []string{}
	for pattern, byMethod := range s.server.routes() {
		for method := range byMethod {
			routes = append(routes, strings.ToLower(method)+" "+documented(pattern))
			if method == http.MethodGet {
				s.call(401, "", strings.NewReplacer("{id}", "x", "{id...}", "x").Replace(pattern), "").refusal("unauthorized")
			}
		}
	}
	for path, item := range decoded[struct {
		Paths map[string]map[string]json.RawMessage
	}](served).Paths {
		delete(item, "parameters")
		for method := range item {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(routes)
	if slices.Sort(described); !slices.Equal(routes, described) {
		t.Errorf("the routes are\n%q, and the document has\n%q", routes, described)
	}
	for _, ref := range regexp.MustCompile(`"\$ref":"([^"]*)"`).FindAllStringSubmatch(string(served.body), -1) {
		if _, node := resolve(strings.TrimPrefix(ref[1], "#")); node == nil {
			t.Errorf("%s leads nowhere", ref[1])
		}
	}
	for field := range reflect.TypeFor[bus.Query]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if _, list := resolve("/paths/~1v1~1runs/get"); !strings.Contains(string(jsonx.Must(list)), `"name":"`+name+`"`) {
			t.Errorf("the list of runs takes %s, which the document lacks", name)
		}
	}
}

func TestARunFromRequestToOutput(t *testing.T) {
	s := newSite(t)
	asked := s.call(200, "shop", "/v1/runs?wait=30s&conversation=c", "greet the guest").run(bus.NeedsInput)
	done := s.call(200, "shop", runPath(asked.ID)+"/answer?wait", fmt.Sprintf(`{"wait": %q, "args": {"name": "小王"}}`, asked.Waiting[0].ID)).run(bus.Succeeded)
	if onNATS := must(s.Client("shop").Get(s.Ctx, done.ID)); !reflect.DeepEqual(done, onNATS) || done.Conversation != "c" {
		t.Errorf("HTTP gave\n%s, and NATS\n%s", jsonx.Must(done), jsonx.Must(onNATS))
	}
	if output := s.call(200, "shop", runPath(done.ID)+"/output?step=s1&part=args", "").body; string(output) != `{"name":"小王"}`+"\n" {
		t.Errorf("the arguments are %s", output)
	}
	if entries := decoded[bus.Timeline](s.call(200, "shop", runPath(done.ID)+"/timeline?after=1", "")).Entries; len(entries) != done.Revision-1 {
		t.Errorf("want the entries after 1 of %d, got %v", done.Revision, entries)
	}
	if page := decoded[bus.Page](s.call(200, "shop", "/v1/runs?status=succeeded&limit=5&since=2020-01-01T00:00:00Z&cursor=", "")); len(page.Runs) != 1 {
		t.Errorf("the list has %v", page)
	}

	waiting := s.call(200, "shop", "/v1/runs?wait", send).run(bus.NeedsApproval)
	s.call(400, "shop", runPath(waiting.ID)+"/approve", "{}").refusal("bad_request")
	s.call(200, "shop", runPath(waiting.ID)+"/deny", waitOf(waiting)).run(bus.Denied)
	s.call(409, "shop", runPath(waiting.ID)+"/approve", waitOf(waiting)).refusal("not_waiting")
	lost := s.call(200, "shop", "/v1/runs?wait=30", `{"skill": "lab/lose", "confirm": true}`).run(bus.NeedsReview)
	s.call(200, "shop", runPath(lost.ID)+"/settle", fmt.Sprintf(`{"wait": %q, "outcome": "failed"}`, lost.Waiting[0].ID)).run(bus.Failed)
	s.call(200, "shop", "/v1/runs?wait", `{"skill": "lab/none"}`).run(bus.Failed)
	if dry := s.call(200, "shop", "/v1/runs?wait&dry_run", send).run(bus.Succeeded); dry.Steps[0].Status != bus.StepPlanned {
		t.Errorf("a dry run gave %s", jsonx.Must(dry))
	}
}

func TestAnyTextIsAnID(t *testing.T) {
	s := newSite(t)
	for _, id := range []string{"a/b", "订单/42", "..", "/", "-", "50% ?#&+", "x/events", "a//b/"} {
		location := s.call(202, "shop", "/v1/runs", echo, "Idempotency-Key", id).header.Get("Location")
		if run := decoded[bus.Run](s.call(200, "shop", location, "")); run.ID != id {
			t.Errorf("the key %q gave the run %q", id, run.ID)
		}
	}
	generated := must(s.Client("shop").Submit(s.Ctx, bus.Request{Skill: "lab/echo"}))
	must(s.Client("shop").Wait(s.Ctx, generated))
	s.call(200, "shop", "/v1/runs/"+generated, "").run(bus.Succeeded)
}

func TestAKeyStandsForOneRequest(t *testing.T) {
	s := newSite(t)
	for body, status := range map[string]bus.Status{echo: bus.Succeeded, slow: bus.Running} {
		key := []string{"Idempotency-Key", string(status)}
		first := decoded[bus.Run](s.call(202, "shop", "/v1/runs", body, key...))
		if again := s.call(202, "shop", "/v1/runs", " "+body, "Idempotency-Key", `"`+key[1]+`"`).run(status); !again.Created.Equal(first.Created) {
			t.Errorf("the same key began a second run: %s", jsonx.Must(again))
		}
		s.call(409, "shop", "/v1/runs", send, key...).refusal("conflict")
		s.call(409, "shop", "/v1/runs?wait=30s", send, key...).refusal("conflict")
	}
	s.call(400, "shop", "/v1/runs", `{"id": "a", "text": "x"}`, "Idempotency-Key", "b").refusal("bad_request")
}

func TestBadInputIsRefusedAndStartsNothing(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		status           int
		code, path, body string
		headers          []string
	}{
		{400, "empty_request", "/v1/runs", " ", nil},
		{400, "bad_request", "/v1/runs", `{"text": `, nil},
		{400, "bad_request", "/v1/runs", `{"txet": "a"}`, nil},
		{400, "bad_request", "/v1/runs?dry-rum=true", "a", nil},
		{400, "bad_request", "/v1/runs?wait=soon", "a", nil},
		{400, "bad_request", "/v1/runs?wait=1&wait=2", "a", nil},
		{400, "bad_request", "/v1/runs", "a", []string{"Idempotency-Key", "seq:1"}},
		{400, "bad_request", "/v1/runs", "a", []string{"Content-Type", "multipart/form-data; boundary=x"}},
		{413, "too_large", "/v1/runs", "a", []string{"Idempotency-Key", strings.Repeat("k", 257)}},
		{413, "too_large", "/v1/runs", strings.Repeat("a", wire.MaxRequestBytes+1), nil},
		{413, "too_large", "/v1/runs?user=" + strings.Repeat("u", 257), "a", nil},
		{400, "bad_request", "/v1/runs?status=odd", "", nil},
		{400, "bad_request", "/v1/runs?limit=many", "", nil},
		{400, "bad_request", "/v1/runs/a/cancel", `{"id": "b"}`, nil},
		{400, "bad_request", "/v1/runs/a/answer", "yes", nil},
		{400, "bad_request", "/v1/runs/a/events", "", []string{"Last-Event-ID", "x"}},
		{400, "bad_request", "/v1/search", "", nil},
		{404, "not_found", "/v1/runs/none?wait=30s", "", nil},
		{404, "not_found", "/v1/runs/none/events", "", nil},
		{404, "not_found", "/v1/runs/a/b/c", "", nil},
		{404, "unknown_skill", "/v1/skills/lab/none", "", nil},
		{405, "method_not_allowed", "/v1/runs/a/approve", "", nil},
	} {
		s.call(c.status, "shop", c.path, c.body, c.headers...).refusal(c.code)
	}
	unannounced := s.request("shop", "/v1/runs", strings.Repeat("a ", wire.MaxRequestBytes/2+1))
	unannounced.ContentLength = -1
	for want, req := range map[int]*http.Request{413: unannounced, 431: s.request("shop", "/v1/runs", "a", "X-Long", strings.Repeat("a", 2*maxHeaderBytes))} {
		resp := must(http.DefaultClient.Do(req))
		if must(0, resp.Body.Close()); resp.StatusCode != want {
			t.Errorf("want %d, got %s", want, resp.Status)
		}
	}
	if page := decoded[bus.Page](s.call(200, "shop", "/v1/runs", "")); len(page.Runs) > 0 {
		t.Errorf("these began: %v", page.Runs)
	}
}

func TestATokenIsKeptToItsHolder(t *testing.T) {
	s := newSite(t)
	s.call(401, "wrong", "/v1/me", "").refusal("unauthorized")
	s.call(401, "", "/mcp", "{}").refusal("unauthorized")
	if holder := decoded[Holder](s.call(200, "", "/v1/me", "", "Authorization", "bearer ana")); holder != holders["ana"] {
		t.Errorf("ana's token stands for %v", holder)
	}

	run := s.call(200, "ana", "/v1/runs?wait", send).run(bus.NeedsApproval)
	path := runPath(run.ID)
	for _, stranger := range []string{"ben", "finance"} {
		for _, part := range []string{"", "/timeline", "/events", "/output?step=s1&part=args"} {
			s.call(404, stranger, path+part, "").refusal("not_found")
		}
		s.call(404, stranger, path+"/approve", waitOf(run)).refusal("not_found")
		if page := decoded[bus.Page](s.call(200, stranger, "/v1/runs", "")); len(page.Runs) > 0 {
			t.Errorf("%s sees %v", stranger, page.Runs)
		}
	}
	s.call(403, "ben", path+"?user=ana", "").refusal("forbidden")
	s.call(403, "ben", "/v1/runs?user=ana", "").refusal("forbidden")
	s.call(403, "ben", "/v1/runs", `{"text": "a", "user": "ana"}`).refusal("forbidden")
	s.call(403, "ben", path+"/cancel", `{"user": "ana"}`).refusal("forbidden")
	s.call(409, "ben", "/v1/runs", send, "Idempotency-Key", run.ID).refusal("conflict")

	s.call(403, "agent", path+"/approve", waitOf(run)).refusal("forbidden")
	s.call(403, "agent", path+"/settle", waitOf(run)).refusal("forbidden")
	s.call(403, "agent", "/v1/runs", `{"skill": "lab/send", "Confirm": true}`).refusal("forbidden")
	if done := s.call(200, "ana", path+"/approve?wait", waitOf(run)).run(bus.Succeeded); done.Steps[0].ApprovedBy != "shop/ana" {
		t.Errorf("approved by %q", done.Steps[0].ApprovedBy)
	}
}

func TestAnApproverFromAnotherTeam(t *testing.T) {
	s := newSite(t)
	run := s.call(200, "shop", "/v1/runs?wait", `{"skill": "bank/pay"}`).run(bus.NeedsApproval)
	s.call(403, "shop", runPath(run.ID)+"/approve", waitOf(run)).refusal("forbidden")
	if page := decoded[bus.Page](s.call(200, "finance", "/v1/runs?inbox", "")); len(page.Runs) != 1 || page.Runs[0].Caller != "shop" {
		t.Fatalf("the inbox has %v", page)
	}
	s.call(200, "finance", runPath(run.ID)+"/approve?wait", fmt.Sprintf(`{"wait": %q, "caller": "shop"}`, run.Waiting[0].ID)).run(bus.Succeeded)
	s.call(200, "finance", runPath(run.ID)+"?caller=shop", "").run(bus.Succeeded)
}

func TestOtherSitesPagesAreRefused(t *testing.T) {
	s := newSite(t)
	for _, header := range [][]string{
		{"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "http://bus.example.com"}, {"Host", "rebound.example"},
	} {
		for _, path := range []string{"/v1/runs", "/mcp", "/"} {
			s.call(403, "shop", path, echo, header...).refusal("forbidden")
		}
	}
	s.call(401, "", "/v1/me?token=shop", "", "Cookie", "token=shop").refusal("unauthorized")
	s.call(200, "shop", "/v1/me", "", "Origin", s.url)
	s.call(200, "shop", "/v1/me", "", "Origin", "https://bus.example.com", "Host", "bus.example.com")
	page := s.call(200, "", "/", "", "Host", "localhost:9")
	if policy := page.header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the console's policy is %q", policy)
	}
	script := s.call(200, "", regexp.MustCompile(`/\w+/main.js`).FindString(string(page.body)), "")
	if kind := script.header.Get("Content-Type"); !strings.HasPrefix(kind, "text/javascript") {
		t.Errorf("the console's script is %s", kind)
	}
	s.call(404, "", "/none.js", "")
}

func TestARunOutlivesItsSender(t *testing.T) {
	s := newSite(t)
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	nc := s.Conn()
	stored := must(nc.SubscribeSync("agent.requests.shop"))
	must(nc.RTT())
	ctx, hangUp := context.WithCancel(s.Ctx)
	left := make(chan error)
	go func() {
		_, err := http.DefaultClient.Do(s.request("shop", "/v1/runs?wait=1m", slow, "Idempotency-Key", "k", "traceparent", parent).WithContext(ctx))
		left <- err
	}()
	if got := must(stored.NextMsgWithContext(s.Ctx)).Header.Get("traceparent"); got != parent {
		t.Errorf("the request's traceparent is %q", got)
	}
	if hangUp(); <-left == nil {
		t.Fatal("the answer was not held")
	}
	client := s.Client("shop")
	bustest.Eventually(t, "the run has begun", func() bool { _, err := client.Get(s.Ctx, "k"); return err == nil })
	s.call(202, "shop", "/v1/runs?wait=50ms", slow, "Idempotency-Key", "k").run(bus.Running)
	s.call(200, "shop", "/v1/runs/k?wait=50ms", "").run(bus.Running)
	s.finish()
	s.call(200, "shop", "/v1/runs/k?wait=1m", "").run(bus.Succeeded)
}

func TestARequestIsStoredWithNoRouter(t *testing.T) {
	s := newSite(t)
	s.stopRouter()
	run := s.call(202, "shop", "/v1/runs", echo).run(bus.Running)
	s.call(503, "shop", runPath(run.ID), "").refusal("unavailable")
	s.Router(grants)
	bustest.Expect(t, bus.Succeeded, must(s.Client("shop").Wait(s.Ctx, run.ID)))
}

// readUntil returns the ids of the entries before a run with a status.
func (s *site) readUntil(next func() message, status bus.Status) (ids []string) {
	s.Helper()
	for m := next(); m.kind != ""; m = next() {
		if err := fits("/components/schemas/"+map[string]string{"entry": "Entry", "run": "Run"}[m.kind], []byte(m.data)); err != nil {
			s.Error(err)
		}
		if m.kind == "entry" {
			ids = append(ids, m.id)
		} else if decoded[bus.Run](response{s, nil, []byte(m.data)}).Status == status {
			return ids
		}
	}
	s.Fatalf("the stream ended before the run was %s", status)
	return nil
}

func TestEventsResumeAndOutlastTheRouter(t *testing.T) {
	s := newSite(t)
	run := s.call(200, "shop", "/v1/runs?wait", send).run(bus.NeedsApproval)
	path := runPath(run.ID) + "/events"
	whole, resumed := s.events("shop", path), s.events("shop", path, "Last-Event-ID", "1")
	ids, later := s.readUntil(whole, bus.NeedsApproval), s.readUntil(resumed, bus.NeedsApproval)
	s.stopRouter()
	s.Router(grants)
	done := s.call(200, "shop", runPath(run.ID)+"/approve?wait", waitOf(run)).run(bus.Succeeded)
	ids, later = append(ids, s.readUntil(whole, bus.Succeeded)...), append(later, s.readUntil(resumed, bus.Succeeded)...)
	var want []string
	for position := range done.Revision {
		want = append(want, fmt.Sprint(position+1))
	}
	if !slices.Equal(ids, want) || !slices.Equal(later, want[1:]) || whole().kind != "" {
		t.Errorf("want %v and the stream's end, got %v and, after 1, %v", want, ids, later)
	}
	if ids := s.readUntil(s.events("shop", path+"?after="+want[len(want)-1]), bus.Succeeded); len(ids) > 0 {
		t.Errorf("after the last entry came %v", ids)
	}
}

func TestStreamsShareAFollowerAndEndWithTheGateway(t *testing.T) {
	s := newSite(t)
	run := s.call(202, "shop", "/v1/runs", slow).run(bus.Running)
	nc := s.Conn()
	asked := must(nc.SubscribeSync("agent.runs.shop.*"))
	must(nc.RTT())
	var streams []func() message
	for range 100 {
		streams = append(streams, s.events("shop", runPath(run.ID)+"/events"))
	}
	must(nc.RTT())
	if count, _, _ := asked.Pending(); count > len(streams)/2 {
		t.Errorf("%d streams asked the router %d times", len(streams), count)
	}

	stored := must(nc.SubscribeSync("agent.requests.shop"))
	must(nc.RTT())
	held := make(chan int)
	go func() {
		resp := must(http.DefaultClient.Do(s.request("shop", "/v1/runs?wait=10m", slow)))
		must(io.Copy(io.Discard, resp.Body))
		held <- resp.StatusCode
	}()
	must(stored.NextMsgWithContext(s.Ctx))
	must(0, s.server.Close())
	for _, next := range streams {
		for next().kind != "" {
			continue
		}
	}
	if status := <-held; status != http.StatusAccepted || s.Ctx.Err() != nil {
		t.Errorf("the held request got %d, and the streams ended with %v", status, s.Ctx.Err())
	}
}

func TestTheCatalogue(t *testing.T) {
	s := newSite(t)
	ids := func(token, query string) (all []string, page bus.CatalogPage) {
		page = decoded[bus.CatalogPage](s.call(200, token, "/v1/skills"+query, ""))
		for _, info := range page.Skills {
			all = append(all, info.ID)
		}
		return all, page
	}
	first, page := ids("shop", "?filter=LAB/&limit=3")
	rest, last := ids("shop", "?filter=LAB/&after="+page.Next)
	if all := slices.Concat(first, rest); !slices.Equal(all, []string{"lab/echo", "lab/greet", "lab/lose", "lab/send", "lab/slow"}) || last.Total != 5 || last.Next != "" {
		t.Errorf("the pages have %v, and then %+v", all, last)
	}
	if found, _ := ids("shop", "?filter="+url.QueryEscape("重复 repeats")); !slices.Equal(found, []string{"lab/echo"}) {
		t.Errorf("the filter found %v", found)
	}
	if found, page := ids("finance", ""); len(found) > 0 || page.Total > 0 {
		t.Errorf("a caller with no grant sees %v", page)
	}
	if found := decoded[bus.Matches](s.call(200, "shop", "/v1/search?text=greet+a+guest", "")); found.Skills[0].ID != "lab/greet" {
		t.Errorf("the search found %v", found)
	}
	s.call(202, "shop", "/v1/runs", slow)
	bustest.Eventually(t, "the queue is one deep", func() bool {
		return *decoded[bus.SkillInfo](s.call(200, "shop", "/v1/skills/lab%2Fslow", "")).QueueDepth == 1
	})

	rules := func(query string) []lint.Rule {
		page, found := decoded[findingsPage](s.call(200, "shop", "/v1/findings?wait=1m&"+query, "")), map[lint.Rule]bool{}
		for _, f := range page.Findings {
			found[f.Rule] = page.Current
		}
		return slices.Collect(maps.Keys(found))
	}
	if got := rules("skills=lab/send"); !slices.Contains(got, lint.TriggerMissing) || slices.Contains(rules("skills=lab/greet"), lint.TriggerMissing) {
		t.Errorf("lab/send breaks %v", got)
	}
	s.Worker(bustest.Skill{Manifest: `{"id": "lab/new", "description": "Is new.", "dependencies": ["lab/gone"]}`})
	if got := rules("limit=1&offset=0"); !slices.Equal(got, []lint.Rule{lint.DependencyMissing}) {
		t.Errorf("after a change the first finding is %v", got)
	}
}
