//go:build unix

package e2e

import (
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
)

// chatScreen is `skillbus chat` on a terminal.
type chatScreen struct {
	*process
	keyboard *os.File
	// read is how much of the output has been looked at.
	read int
}

func (m *machine) chatAt(args ...string) *chatScreen {
	p := m.adopt(m.command("skillbus", append([]string{"chat"}, args...)...))
	p.cmd.Env = append(p.cmd.Env, "TERM=xterm")
	terminal := must(pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 40, Cols: 120}))
	m.Cleanup(func() { _ = terminal.Close() })
	go func() { _, _ = io.Copy(p, terminal) }()
	return &chatScreen{process: p, keyboard: terminal}
}

// after waits for new output that matches, then types, and returns that output.
func (s *chatScreen) after(pattern, keys string) (shown string) {
	s.Helper()
	bustest.Eventually(s, "the chat shows "+pattern, func() bool {
		shown = s.text()[s.read:]
		return regexp.MustCompile("(?s)" + pattern).MatchString(shown)
	})
	s.read += len(shown)
	must(s.keyboard.WriteString(keys))
	return shown
}

const chatReady = `\n> $`

func TestChatAtATerminal(t *testing.T) {
	m := newMachine(t)
	s := m.chatAt("--conversation", "c1")
	s.after(chatReady, "check the stock\r")
	s.after(`needs "product".*`+chatReady, "显示屏\x7f器")
	s.after(`> 显示器`, "\r")
	if shown := s.after(`✓ s1 inventory/check_stock.*monitor.*`+chatReady, "\x1b[A\x1b[A\r"); strings.Contains(shown, "Plan:") {
		t.Errorf("the plan was told twice:\n%s", shown)
	}
	s.after(`check the stock.*needs "product".*`+chatReady, "never mind\r")
	s.after(`no_match.*`+chatReady, mainJob+"\r")
	s.after(`team@example.com.*Approve\?`, "yse\r")
	s.after(`yse.*\nApprove\?`, "send it to finance instead\r")
	s.after(`to: [^\n]*finance@example.com.*Approve\?`, "\r")
	s.after(`needs_approval.*`+chatReady, "\x04")
	if s.after(`--conversation c1`, ""); s.status() != 0 || m.mails() != 0 {
		t.Fatalf("status %d, and %d mails without a yes", s.status(), m.mails())
	}

	s = m.chatAt("--conversation", "c1")
	s.after(`finance@example.com.*Approve\?`, "y\r")
	if s.after(`succeeded.*`+chatReady, "quit\r"); s.status() != 0 || m.mails() != 1 {
		t.Fatalf("status %d, and %d mails after a yes", s.status(), m.mails())
	}
}

func TestChatInterrupts(t *testing.T) {
	m := newMachine(t)
	m.write("slow/skills.yaml", `{id: test/nap, description: Takes a nap., trigger: [take a nap], side_effects: [], run: {command: [sleep, "100"]}}`)
	s := m.chatAt("--skills", "slow")
	s.after(chatReady, "take a nap\r")
	s.after(`… test/nap`, "\x03")
	s.after(`canceled.*`+chatReady, "half a tho")
	s.after(`half a tho`, "\x03")
	s.after(`Ctrl-C again.*`+chatReady, "x")
	if s.after(`x`, "\x03"); s.status() != 0 {
		t.Errorf("status %d", s.status())
	}
}

func TestChatFromAPipe(t *testing.T) {
	m := newMachine(t)
	chat := func(status int, lines string, args ...string) result {
		t.Helper()
		m.write("lines", lines)
		return m.exec(status, "sh", append([]string{"-c", `skillbus chat "$@" <lines`, "sh"}, args...)...)
	}
	chat(0, "")
	chat(0, "\uFEFFcheck the stock\r\n\r\nkeyboards").says("> check the stock\n", `needs "product"`, "> keyboards\n", "✓ s1 inventory/check_stock")
	chat(1, "juggle xylophones\rhow many laptops are in stock?\n").says("no_match", "succeeded")

	runs := json.NewDecoder(strings.NewReader(chat(3, mainJob+"\nyes\ny\n", "--json").stdout))
	for range 2 {
		var run bus.Run
		must(0, runs.Decode(&run))
		expect(t, bus.NeedsApproval, &run)
	}
	if m.mails() != 0 {
		t.Error("text approved a mail")
	}
	chat(3, "how much did we sell in the south last month\nemail last week's sales report for all regions to the team\n").says("sales in all regions")
}
