//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skillbus/skillbus/internal/pythontest"
	"github.com/skillbus/skillbus/internal/skilltest"
)

const shopSkills = `
- name: orders
  description: Lists a customer's orders.
  permission_level: read_only
  parameters: {customer: string!, limit: {type: integer, default: 10}}
  run: {python: "orders.py:run"}
- name: average
  description: Gives a customer's average order.
  permission_level: read_only
  parameters: {customer: string!}
  output_schema: {average: number!}
  run: {python: "average.py:run"}
- name: charge
  description: Charges a customer.
  side_effects: [takes money]
  parameters: {amount: number!}
  run: {command: [sh, -c, "echo charged >> ../charges; test -e ../card || { echo no card >&2; exit 1; }"]}
- name: bill
  description: Charges a customer their average order.
  parameters: {customer: string!}
  run:
    workflow:
      - {id: a, skill: average}
      - {id: b, skill: charge, args: {amount: {$from: a, path: /average}}}
`

const shopOrders = `
def run(params):
    open("../reads", "a").write("read\n")
    return [10, 20] if params["customer"] == "ann" else []
`

const shopAverage = `
def run(params, ctx):
    orders = ctx.call("orders", {"customer": params["customer"]})
    ctx.log(f"{len(orders)} orders for {ctx.user}")
    return {"average": sum(orders) / len(orders)}
`

func newShop(t *testing.T) *machine {
	pythontest.Need(t)
	m := newMachine(t)
	m.write("shop/skills.yaml", shopSkills)
	m.write("shop/orders.py", shopOrders)
	m.write("shop/average.py", shopAverage)
	return m
}

func TestSkillsTestWithSnapshots(t *testing.T) {
	m := newShop(t)
	m.skillbus(1, "skills", "test", "shop").says("there is no case to run")
	m.write("shop/average.test.yaml", `
cases:
  - name: two orders
    args: {customer: bob}
    user: eve
    mocks: [{skill: orders, args: {customer: bob, limit: 10}, output: [1, 2]}]
    expect: {output: {average: 1.5}}
  - name: the shop is down
    args: {customer: bob}
    mocks: [{skill: orders, error: closed today}]
    expect: {error: closed today}
  - name: bills the average
    skill: bill
    args: {customer: bob}
    mocks: [{skill: average, output: {average: 7}}, {skill: charge}]
`)
	m.skillbus(1, "skills", "test", "shop").says("FAIL two orders", "s1 shop/average: succeeded", " ms", "2 orders for eve", `{"average":1.5}`,
		"s1.1 shop/orders: succeeded, mocked", "there is no snapshot", "s1.b shop/charge: succeeded, mocked, asks first", `{"amount":7}`, "0 passed, 3 failed")
	m.skillbus(0, "skills", "test", "shop", "--update").says("UPDATED two orders")
	if r := m.skillbus(0, "skills", "test", "shop/average.test.yaml").says("3 passed, 0 failed"); r.stderr != "" {
		t.Errorf("the test's own files were not passed over: %s", r.stderr)
	}
	m.skillbus(0, "skills", "pack", "shop", "-o", "shop.zip")
	m.skillbus(0, "skills", "test", "shop.zip", "bill").says("1 passed, 0 failed")

	m.write("shop/average.py", strings.Replace(shopAverage, "orders for", "sales for", 1))
	m.skillbus(1, "skills", "test", "shop", "--case", "two").says(`-        "2 orders for eve"`, `+        "2 sales for eve"`, "differs from shop/average.snap.json")
	if reads, charges := m.lines("reads"), m.lines("charges"); len(reads)+len(charges) > 0 {
		t.Errorf("mocked skills ran: %q %q", reads, charges)
	}
}

func TestSkillsTestOnce(t *testing.T) {
	m := newShop(t)
	m.skillbus(2, "skills", "test", "shop", "--args", "{}").says("say which skill")
	m.skillbus(1, "skills", "test", "shop", "average", "--args", `{"customer": "ann"}`).says(`no mock answers the call of shop/orders with {"customer":"ann","limit":10}`)
	m.skillbus(1, "skills", "test", "shop", "average", "--args", `{"customer": 1}`).says("invalid_args")
	m.write("mocks.json", `[{"skill": "shop/orders", "output": [4]}]`)
	result := decode[skilltest.Result](m.skillbus(0, "skills", "test", "shop", "average", "--args", `{"customer": "ann"}`, "--mocks", "mocks.json", "--json"))
	if got := result.Trajectory.Steps[0]; !strings.Contains(string(got.Output), "4.0") || got.MS == 0 {
		t.Errorf("the step is %+v", got)
	}

	m.write("card", "")
	m.skillbus(1, "skills", "test", "shop", "charge", "--args", `{"amount": 1}`).says("cannot be mocked", "--live")
	if reads, charges := m.lines("reads"), m.lines("charges"); len(reads)+len(charges) > 0 {
		t.Errorf("skills ran for real: %q %q", reads, charges)
	}
	m.skillbus(0, "skills", "test", "shop", "charge", "--args", `{"amount": 1}`, "--live").says("asks first")
	m.skillbus(0, "skills", "test", "builtin:office", "word_count", "--args", `{"text": "to be or not"}`).says(`"words":4`)
}

func TestSkillsTestFromRun(t *testing.T) {
	m := newShop(t)
	m.skillbus(1, "call", "shop/bill", "--skills", "shop", "--args", `{"customer": "bob"}`, "--user", "eve", "--id", "r1").says("ZeroDivisionError")

	m.skillbus(1, "skills", "test", "--from-run", "r1", "--data", "data", "--save", "shop/average.test.yaml").
		says("Recorded run r1: failed", "s1 shop/bill: failed", "s1.a shop/average: failed", "s1.a.1 shop/orders: succeeded",
			"Step s1.a again", "0 orders for eve", "shop/orders: succeeded, mocked", "s1.a shop/average: reproduced")
	m.skillbus(1, "skills", "test", "shop", "--update").says("FAIL run r1, step s1.a", "the status is failed, not succeeded")

	m.write("shop/average.py", strings.Replace(shopAverage, "/ len(orders)", "/ max(len(orders), 1)", 1))
	m.skillbus(0, "skills", "test", "--from-run", "r1", "--data", "data", "--skills", "shop").says("is not the one that ran", "fixed")
	m.skillbus(0, "skills", "test", "shop", "--update")
	m.skillbus(0, "skills", "test", "shop").says("1 passed")
	m.skillbus(1, "skills", "test", "--from-run", "r1", "--data", "data", "--save", "shop/average.test.yaml").says("already has a case")

	m.write("shop/average.py", strings.Replace(shopAverage, `params["customer"]`, `"ann"`, 1))
	m.skillbus(1, "skills", "test", "--from-run", "r1", "--data", "data").says("different: the run has no record of the call of shop/orders")
	if reads := m.lines("reads"); len(reads) != 1 {
		t.Errorf("orders ran %d times, and only once on the bus", len(reads))
	}

	m.skillbus(1, "call", "shop/charge", "--skills", "shop", "--args", `{"amount": 5}`, "--yes", "--id", "r2").says("no card")
	m.skillbus(1, "skills", "test", "--from-run", "r2", "--data", "data", "--live").says("no card", "not run: it is not read-only")
	if charges := m.lines("charges"); len(charges) != 1 {
		t.Errorf("charge ran %d times, and only once on the bus", len(charges))
	}
	m.skillbus(1, "skills", "test", "--from-run", "r3", "--data", "data").says("not_found")
}

func TestSkillsTestFromRunOfARequest(t *testing.T) {
	m := newMachine(t)
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		http.Error(w, "no such customer", http.StatusNotFound)
	}))
	defer server.Close()
	m.write("crm/skill.yaml", "name: customer\ndescription: Finds a customer.\npermission_level: read_only\nrun: {http: {url: '"+server.URL+"/customers/7'}}")
	_, url := m.serve("--skills", "crm")
	m.skillbus(1, "call", "crm/customer", "-s", url, "--id", "r1")

	again := []string{"skills", "test", "--from-run", "r1", "-s", url, "--skills", "crm"}
	m.skillbus(1, again...).says("not run: a trace holds no answer to the call of GET")
	m.write("mocks.yaml", "- {http: GET /customers/7, body: {name: Ann}}")
	m.skillbus(0, append(again, "--mocks", "mocks.yaml")...).says("fixed")
	if calls.Load() != 1 {
		t.Errorf("the server was called %d times, and only once from the bus", calls.Load())
	}
	m.skillbus(1, append(again, "--live")...).says("reproduced")
}
