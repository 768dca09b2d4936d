//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/skillbus/skillbus/bus"
)

func TestACopyOfTheDataFolderIsABackup(t *testing.T) {
	m := newBank(t)
	m.write("gate", "")
	run := m.skillbus(3, "run", "--skills", "bank", "--json", "pay the invoice").run()
	must(0, os.CopyFS(m.path("copy"), os.DirFS(m.path("data"))))
	must(0, os.RemoveAll(m.path("data")))

	m.skillbus(0, "runs", "approve", run.ID, "--data", "copy")
	m.ledgerIs("pay")
}

func TestBackupAndRestoreWithTheNATSTool(t *testing.T) {
	tool, err := exec.LookPath("nats")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("the nats tool is not installed")
	}
	m := newBank(t)
	m.write("gate", "")
	broker := m.natsServer("")
	router, worker := m.service("router"), m.service("skillworker", "--skills", "bank")
	done := m.skillbus(0, "call", "bank/balance", "--json").run()
	waiting := m.skillbus(3, "call", "bank/pay", "--json").run()
	worker.signal(syscall.SIGTERM)
	router.signal(syscall.SIGTERM)
	client := m.client(broker.url(), "")
	stored := must(client.Submit(t.Context(), bus.Request{Skill: "bank/balance"}))
	m.exec(0, "sh", "-c", `for s in AGENT_REQUESTS AGENT_TRACE AGENT_RESULTS AGENT_INPUTS AGENT_TURNS AGENT_VALUES KV_AGENT_REGISTRY; do
		"$0" backup stream $s backup/$s || exit; done`, must(tool, err))

	broker.signal(syscall.SIGKILL)
	must(0, os.RemoveAll(m.path("nats")))
	broker.start()
	m.exec(0, "sh", "-c", `"$0" backup restore account backup`, tool)
	m.service("router")
	m.service("skillworker", "--skills", "bank")
	m.skillbus(0, "runs", "watch", done.ID)
	expect(t, bus.Succeeded, must(m.client(broker.url(), "").Wait(t.Context(), stored)))
	m.skillbus(0, "runs", "approve", waiting.ID)
	m.ledgerIs("balance", "balance", "pay")
}
