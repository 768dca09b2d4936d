//go:build unix

package e2e

import "testing"

func TestRunExitsWhileAWorkflowsStepWaits(t *testing.T) {
	m := newBank(t)
	m.write("gate", "")
	m.write("bank/monthly.skill.yaml", "name: monthly\ndescription: Does the monthly routine.\nrun: {workflow: [{id: a, skill: balance}, {skill: pay, after: [a]}]}\n")
	resume := m.skillbus(3, "run", "--skills", "bank", "do the monthly routine").says("s1.a bank/balance", "Run bank/pay?").resume()
	m.ledgerIs("balance")
	m.exec(0, "sh", "-c", resume).says("s1 bank/monthly")
	m.ledgerIs("balance", "pay")
}
