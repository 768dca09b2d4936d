//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/jsonx"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/skills"
)

var callers = []string{"east", "west"}

const (
	priceText = "look up the price"
	payText   = "pay the invoice"
	// threeSteps is the plan of price, reserve and pay.
	threeSteps = "plan"
)

// order is one request, and what its sender means to come of it.
type order struct {
	wire.Key
	// asks is a skill, a text or threeSteps.
	asks string
	// deny has the person refuse the payment.
	deny bool
}

// orders is the seeded mix. The callers use the same ids, which must stay apart.
func orders(seed uint64, count int) []order {
	var mix []string
	for _, share := range []struct {
		asks    string
		percent int
	}{{price, 50}, {reserve, 20}, {pay, 15}, {threeSteps, 6}, {checkout, 5}, {priceText, 2}, {payText, 2}} {
		for range share.percent {
			mix = append(mix, share.asks)
		}
	}
	random, all := rand.New(rand.NewPCG(seed, 0)), make([]order, count)
	for i := range all {
		o := order{Key: wire.Key{Caller: callers[i%len(callers)], Run: fmt.Sprint("r", i/len(callers))}, asks: mix[random.IntN(len(mix))]}
		o.deny = o.pays() && random.IntN(5) == 0
		all[i] = o
	}
	return all
}

// name is the order's in the ledger, and its run's in subjects.
func (o order) name() string   { return o.Tokens() }
func (o order) reserves() bool { return o.asks == reserve || o.asks == threeSteps }
func (o order) pays() bool     { return o.asks != price && o.asks != priceText && o.asks != reserve }

func (o order) request() bus.Request {
	r, args := bus.Request{ID: o.Run}, skills.Args{"order": jsonx.Must(o.name())}
	from := func(step string) skills.Args {
		return skills.Args{"order": skills.Ref{From: step, Path: "/order"}.JSON()}
	}
	switch o.asks {
	case priceText, payText:
		r.Text, r.Inputs = o.asks, args
	case threeSteps:
		r.Plan = skills.Plan{{Skill: price, Args: args}, {Skill: reserve, Args: from("s1")}, {Skill: pay, Args: from("s2")}}
	default:
		r.Skill, r.Args = o.asks, args
	}
	return r
}
