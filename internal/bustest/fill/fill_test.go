package fill_test

import (
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/bustest"
	"github.com/skillbus/skillbus/internal/bustest/fill"
	"github.com/skillbus/skillbus/router"
	"github.com/skillbus/skillbus/tracing"
)

func TestARouterReadsAFilledRun(t *testing.T) {
	url, stop, err := fill.Broker(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	nc, signer := bustest.Must(nats.Connect(url)), tracing.NewSigner()
	defer nc.Close()
	if err := fill.Runs(t.Context(), nc, signer, 300); err != nil {
		t.Fatal(err)
	}
	defer bustest.Must(router.Start(t.Context(), nc, router.Options{Signer: signer})).Close()
	run := bustest.Expect(t, bus.Succeeded, bustest.Must(bustest.Must(bus.New(nc, nil)).Get(t.Context(), fill.ID(299))))
	if run.User != fill.User(299) || run.Revision != fill.Records || string(run.Output) != `{"report":{"data":{"region":"north"}}}` {
		t.Errorf("got %+v", run)
	}
}
