//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/rpc"
	"os"
	"time"

	"github.com/skillbus/skillbus/internal/app"
	"github.com/skillbus/skillbus/skills"
	"github.com/skillbus/skillbus/worker"
)

// workerVariable holds the settings that make this program one of the workers.
const workerVariable = "SKILLBUS_FAULTS_WORKER"

type workerSettings struct {
	Servers, Bank, Version string
	Concurrency            int
}

// ticket is the input and the output of every skill.
type ticket struct {
	Order string `json:"order"`
}

// The skills: a read, an idempotent effect, an effect that needs approval and must
// not be repeated, and one that calls the first and the third.
const (
	price    = "shop/price"
	reserve  = "shop/reserve"
	pay      = "shop/pay"
	checkout = "shop/checkout"
)

func define(m skills.Manifest, version string) skills.Def[ticket, ticket] {
	// The default of two retries is for a world with fewer faults.
	m.Version, m.Retries = version, new(8)
	return skills.Define[ticket, ticket](m)
}

// runWorker connects as the product's own programs do, and works until ctx ends.
func runWorker(ctx context.Context, settings string) error {
	var s workerSettings
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return err
	}
	bank, err := rpc.Dial("tcp", s.Bank)
	if err != nil {
		return err
	}
	defer bank.Close()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	a, err := app.Start(ctx, app.Config{Server: s.Servers}, app.Roles{Service: true, Log: log})
	if err != nil {
		return err
	}
	defer a.Close()
	w, err := worker.New(a.Conn, worker.Options{Name: "shop", Concurrency: s.Concurrency, Log: log})
	if err != nil {
		return err
	}
	if err := addSkills(w, bank, s.Version); err != nil {
		return err
	}
	go func() {
		<-w.Ready()
		log.Info("ready")
	}()
	return w.Run(ctx)
}

func addSkills(w *worker.Worker, bank *rpc.Client, version string) error {
	effect := func(what event) func(context.Context, ticket) (ticket, error) {
		return func(ctx context.Context, t ticket) (ticket, error) {
			// The pauses give a fault room to fall on either side of the effect.
			time.Sleep(rand.N(50 * time.Millisecond))
			defer time.Sleep(rand.N(50 * time.Millisecond))
			step, taken := worker.StepOf(ctx), false
			e := entry{Event: what, Order: t.Order, Key: step.Key, Attempt: step.Attempt, Version: version}
			if err := bank.Call("Bank.Post", e, &taken); err != nil || taken {
				return t, err
			}
			return t, skills.RetryAfter(0, errors.New("the bank has been told to stop this attempt"))
		}
	}
	pricing := define(skills.Manifest{
		ID: price, Description: "Looks up the price of an order.", Trigger: []string{priceText}, PermissionLevel: skills.ReadOnly,
	}, version)
	paying := define(skills.Manifest{
		ID: pay, Description: "Pays the invoice.", Trigger: []string{payText}, SideEffects: []string{"transfer"},
	}, version)
	return errors.Join(
		worker.Handle(w, pricing, func(_ context.Context, t ticket) (ticket, error) { return t, nil }),
		worker.Handle(w, paying, effect(paid)),
		worker.Handle(w, define(skills.Manifest{
			ID: reserve, Description: "Reserves goods in the warehouse.", PermissionLevel: skills.Normal, Idempotent: true,
		}, version), effect(reserved)),
		worker.Handle(w, define(skills.Manifest{
			ID: checkout, Description: "Checks out a basket.", PermissionLevel: skills.Normal, Idempotent: true,
		}, version), func(ctx context.Context, t ticket) (ticket, error) {
			t, err := worker.Call(ctx, pricing, t)
			if err != nil {
				return t, err
			}
			return worker.Call(ctx, paying, t)
		}),
	)
}
