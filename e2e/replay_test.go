//go:build unix

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/skillbus/skillbus/internal/eval"
	"github.com/skillbus/skillbus/internal/replay/trial"
)

func TestReplayCatchesADescriptionThatSteals(t *testing.T) {
	m := newMachine(t)
	server, url := m.serve()
	for i, text := range []string{
		"how much is 100 dollars in euros", "check the stock of laptops", "check the stock of laptops", "find free time tomorrow",
		"recap what we discussed", "what follow-up tasks were assigned",
	} {
		m.skillbus(0, "ask", "-s", url, "--id", fmt.Sprint("r", i), text)
	}
	m.skillbus(1, "ask", "-s", url, "tell me a joke")
	m.skillbus(0, "trace", "export", "-s", url, "-o", "traffic.jsonl")
	m.skillbus(0, "trace", "export", "-s", url, "-o", "redacted.jsonl", "--redact")
	m.write("keys.txt", m.skillbus(0, "trace", "key", "-s", url).stdout)
	server.signal(syscall.SIGTERM)
	replay := func(status int, args ...string) result {
		t.Helper()
		return m.skillbus(status, append([]string{"trace", "replay", "traffic.jsonl"}, args...)...)
	}

	replay(0).says("not pinned to a key", "Replayed 7 runs", "the same decisions follow")
	if r := replay(0, "--key", "keys.txt", "--run", "r0").says("run r0 of default", "100 dollars", "finance/convert_currency", "succeeded", "Replayed 1 run"); r.stderr != "" {
		t.Errorf("with a key it says %q", r.stderr)
	}
	replay(1, "--run", "none").says(`holds no run "none"`)
	replay(2, "--config", "other.yaml").says("go with --against")
	m.skillbus(1, "trace", "replay", "redacted.jsonl", "--against", "builtin:office").says("without --redact")

	manifests := string(must(os.ReadFile("../examples/office/skills.yaml")))
	m.write("same/skills.yaml", manifests)
	replay(0, "--against", "same").says("Tried 7 runs: no change")
	description := regexp.MustCompile(`(?s)Writes the minutes of a meeting.*?\n(    trigger:)`)
	m.write("edited/skills.yaml", description.ReplaceAllString(manifests, "Lists the action items and follow-up tasks that were assigned in the meeting.\n$1"))
	replay(1, "--against", "edited").says("was", "meetings/extract_todos", "now", "meetings/write_minutes", "cause   skill meetings/write_minutes: description:", "1 would change")
	report := decode[trial.Report](replay(0, "--against", "edited", "--fail-on", "effects", "--json"))
	if c := report.Changes[0]; !slices.Equal(c.Gained, []string{"meetings/write_minutes"}) || !slices.Equal(c.Lost, []string{"meetings/extract_todos"}) {
		t.Errorf("got %+v", c)
	}

	replay(0, "--cases", "cases.jsonl").says("Wrote 6 cases")
	replay(1, "--cases", "cases.jsonl").says("exists")
	results := decode[eval.Report](m.skillbus(0, "eval", "--cases", "cases.jsonl", "--json")).Results
	if len(results) != 6 || len(results[0].Arguments) == 0 {
		t.Errorf("the cases give %+v", results)
	}
	for _, r := range results {
		if !r.Correct || slices.ContainsFunc(r.Arguments, func(a eval.Argument) bool { return !a.Correct }) {
			t.Errorf("a recorded run does not pass as a case: %+v", r)
		}
	}
}
