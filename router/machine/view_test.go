package machine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/skills"
)

// text is a JSON string of that many bytes.
func text(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }

func TestLargeValuesAreReferences(t *testing.T) {
	const size = 100_000
	r := start(t, `{"plan":[{"skill":"t/read", "args":{"data":`+text(size)+`}},
		{"skill":"t/mail", "args":{"to":"bob@example.com", "body":{"$from":"s1"}}}]}`)
	r.succeed("s1", text(size))
	view := r.View()
	equal(t, string(view.Steps[0].Args["data"]), `{"$omitted":100000}`)
	equal(t, *view.Steps[0].OutputRef, bus.OutputRef{Step: "s1", Bytes: size})
	equal(t, string(view.Steps[1].Args["body"]), `{"$from":"s1"}`)
	// The approver sees what is to be sent.
	equal(t, len(view.Waiting[0].Args["body"]), size)

	r.approve("s2")
	r.succeed("s2", text(size))
	equal(t, len(r.View().Output), 0)
	equal(t, *r.View().OutputRef, bus.OutputRef{Step: "s2", Bytes: size})
}

func TestManyOutputsShareOneBudget(t *testing.T) {
	const steps = 10
	r := start(t, `{"plan":[`+strings.Repeat(`{"skill":"t/pure"},`, steps-1)+`{"skill":"t/pure"}]}`)
	for i := range steps {
		r.succeed(fmt.Sprint("s", i+1), text(60_000))
	}
	equal(t, len(r.View().Output), 60_000)
	if size := len(jsonx.Must(r.View())); size > 550_000 {
		t.Fatalf("the run has %d bytes", size)
	}
}

func TestReferencesCannotMultiplyAnOutput(t *testing.T) {
	refs := strings.Repeat(`{"$from":"s1"},`, skills.MaxValueBytes/100_000) + `{"$from":"s1"}`
	r := start(t, `{"plan":[{"skill":"t/pure"}, {"skill":"t/read", "args":{"data":[`+refs+`]}}]}`)
	r.succeed("s1", text(100_000))
	r.stoppedBy(bus.ErrTooLarge, "the arguments are larger")
}
