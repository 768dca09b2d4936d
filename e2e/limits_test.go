//go:build linux

package e2e

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/tuning"
	"github.com/skillbus/skillbus/internal/wire"
)

// capped is a script that runs skillbus with this much memory at most. Go's own
// reservations of address space do not count against the data limit, but the
// collector's ballast does, though it takes no memory.
func capped(megabytes int) string {
	return fmt.Sprintf(`ulimit -d %d; exec skillbus "$@"`, megabytes<<10+len(tuning.Ballast)>>10)
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestMessagesPastEachLimit(t *testing.T) {
	m := newMachine(t)
	m.write("lab/skills.yaml", `skills:
  - {name: echo, description: Echoes., permission_level: read_only, run: {command: [cat]}}
  - {name: endless, description: Never stops., permission_level: read_only, retries: 0, run: {command: ["yes"]}}
  - {name: deep, description: Nests., permission_level: read_only, run: {command: [echo, "`+nested(65)+`"]}}
`)
	nc := m.connect(m.start("sh", "-c", capped(768), "-", "serve", "--listen", "127.0.0.1:0", "--skills", "lab").await(`msg=ready nats=(\S+)`))
	ctx, cancel := context.WithTimeout(t.Context(), bustest.Patience)
	defer cancel()
	echo := func(fields string) string { return `{"skill":"lab/echo",` + fields + `}` }
	for _, c := range []struct{ what, subject, body, want string }{
		{"a request", "agent.ask", echo(`"args":{"a":"` + strings.Repeat("x", 1_000_000) + `"}`), "too_large"},
		{"a text", "agent.ask", strings.Repeat("word ", 14_000), "too_large"},
		{"an id", "agent.ask", echo(`"id":"` + strings.Repeat("x", 257) + `"`), "256"},
		{"a user", "agent.ask", echo(`"user":"` + strings.Repeat("x", 257) + `"`), "256"},
		{"a message's nesting", "agent.ask", echo(`"args":{"a":` + nested(200_000) + `}`), "100 levels"},
		{"arguments' nesting", "agent.ask", echo(`"args":{"a":` + nested(65) + `}`), "64 levels"},
		{"a number", "agent.ask", echo(`"args":{"a":1e9999999}`), "exponent"},
		{"steps", "agent.ask", `{"plan":[` + strings.Repeat(`{"skill":"lab/echo"},`, 20_000) + `{"skill":"lab/echo"}]}`, "limit_exceeded"},
		{"a verb", "agent.runs.default.answer", `{"id":"r","text":"` + strings.Repeat("x", 600_000) + `"}`, "too_large"},
		{"a stored value", "agent.workers.lab.put", `{"value":{"digest":"` + strings.Repeat("0", 64) + `","bytes":999999999}}`, "134217728"},
		{"an output", "agent.ask", `{"skill":"lab/endless"}`, "128 MiB"},
		{"an output's nesting", "agent.ask", `{"skill":"lab/deep"}`, "64 levels"},
		{"nothing", "agent.ask", echo(`"args":{}`), `"succeeded"`},
	} {
		started := time.Now()
		reply := must(nc.RequestWithContext(ctx, c.subject, []byte(c.body)))
		if t.Logf("%s: %s", c.what, time.Since(started)); !bytes.Contains(reply.Data, []byte(c.want)) {
			t.Errorf("past the limit of %s, the reply lacks %s: %.400s", c.what, c.want, reply.Data)
		}
	}
}

func TestFilesPastEachLimit(t *testing.T) {
	m := newMachine(t)
	laughs := "x-0: &a0 [ha, ha, ha, ha, ha, ha, ha, ha]\n"
	for i := range 12 {
		laughs += fmt.Sprintf("x-%d: &a%[1]d [%s*a%d]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8), i)
	}
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	must(archive.CreateRaw(&zip.FileHeader{Name: "skill.json", Method: zip.Deflate, UncompressedSize64: 1 << 40}))
	must(0, archive.Close())
	for name, c := range map[string]struct{ text, want string }{
		"huge.json":   {strings.Repeat(" ", 64<<20+1), "64 MB"},
		"long.json":   {`{"id":"a/b","description":"` + strings.Repeat("x", 300_000) + `"}`, "the limit is 262144"},
		"deep.json":   {nested(1_000_000), "deep"},
		"deep.yaml":   {"id: a/b\ntags: " + nested(1_000_000), "deep"},
		"wide.yaml":   {"id: a/b\ntags: [" + strings.Repeat("a,", 3_000_000) + "]", "2000000"},
		"laughs.yaml": {laughs + "id: a/b\ndescription: d\n", "alias"},
		"bomb.zip":    {bomb.String(), "unpack"},
	} {
		m.write(name, c.text)
		started := time.Now()
		m.exec(1, "sh", "-c", capped(384), "-", "skills", "list", "--skills", name).says(c.want)
		t.Logf("%s: %s", name, time.Since(started))
	}
}

func TestAFullAccountRefusesNewWorkAndFinishesOld(t *testing.T) {
	m := newBank(t)
	m.write("gate", "")
	broker := m.natsServer("accounts {bus {jetstream {max_file: 24M}, users [{user: a, password: b}]}}\nno_auth_user: a")
	m.service("router")
	m.service("skillworker", "--skills", "bank", "--skills", "builtin:office")
	client := m.client(broker.url(), "")
	waiting := expect(t, bus.NeedsApproval, must(client.Ask(t.Context(), bus.Request{Skill: "bank/pay"})))

	filler := bus.Request{Skill: "text/word_count", Args: bustest.Args(`{"text":"` + strings.Repeat("word ", 10_000) + `"}`)}
	ctx, cancel := context.WithTimeout(t.Context(), bustest.Patience)
	defer cancel()
	js := must(jetstream.New(m.connect(broker.url())))
	// Trimming the requests frees room, and may open the bus again.
	staysFull := func() bool {
		trimmed := must(js.Stream(ctx, "AGENT_REQUESTS")).CachedInfo().State.Msgs == 0
		free, total := wire.Room(must(js.AccountInfo(ctx)), 1)
		return trimmed && free < wire.Reserve(total)*3/2
	}
	for {
		full := staysFull()
		if run, err := client.Ask(ctx, filler); !errors.Is(err, bus.ErrUnavailable) {
			expect(t, bus.Succeeded, must(run, err))
		} else if full || !wire.Sleep(ctx, 50*time.Millisecond) {
			break
		}
	}
	m.skillbus(1, "ask", "hello").says("storage is nearly full")
	m.skillbus(0, "runs", "approve", waiting.ID)
	m.ledgerIs("pay")
}
