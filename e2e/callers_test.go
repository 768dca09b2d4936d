//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/skillbus/skillbus/internal/pythontest"
)

// callersTry has a person use an example caller.
func callersTry(m *machine, program ...string) {
	_, url := m.serve()
	m.env = append(m.env, "NATS_URL="+url)
	try := func(status int, typed, text string) result {
		m.Helper()
		return m.exec(status, "sh", append(append([]string{"-c", `printf "$0" | "$@"`, typed}, program...), text)...)
	}
	try(0, `monitor\n`, "check the stock").says(`needs "product"`, "monitor")
	try(1, `n\n`, mainJob).says("denied")
	if try(1, "", mainJob).says("left waiting"); m.mails() != 0 {
		m.Fatal("mail went without a yes")
	}
	if try(0, `y\n`, mainJob).says("team@example.com", "Approve?"); m.mails() != 1 {
		m.Errorf("%d mails after a yes", m.mails())
	}
}

func TestCallersInGo(t *testing.T) {
	m := newMachine(t)
	if out, err := exec.Command("go", "build", "-o", m.path("caller"), "../examples/callers/ask").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	callersTry(m, m.path("caller"))
}

func TestCallersInPython(t *testing.T) {
	pythontest.Need(t, "nats")
	callersTry(newMachine(t), "python3", must(filepath.Abs("../examples/callers/ask.py")))
}
