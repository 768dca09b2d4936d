package router

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/router/internal/registry"
	"github.com/skillbus/skillbus/router/machine"
)

// metrics count what this router recorded, so sums over routers count each
// thing once.
type metrics struct {
	started, conflicts, outages      prometheus.Counter
	ended, reports, waits, tokens    *prometheus.CounterVec
	runSeconds, thinking, appendings prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, reg *registry.Registry) *metrics {
	factory := promauto.With(registerer)
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "skillbus_router_" + name, Help: help}
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts(opts(name, help)), labels)
	}
	histogram := func(name, help string, first float64, count int) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{
			Name: opts(name, help).Name, Help: help, Buckets: prometheus.ExponentialBuckets(first, 4, count),
		})
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts(opts("skills", "Skills on offer.")), func() float64 { return float64(len(reg.Offered())) })
	factory.NewGaugeFunc(prometheus.GaugeOpts(opts("workers", "Live workers.")), func() float64 { return float64(reg.Workers()) })
	m := &metrics{
		started:    counters("runs_started_total", "Runs that began.").WithLabelValues(),
		ended:      counters("runs_ended_total", "Runs that ended, by status.", "status"),
		reports:    counters("attempts_total", "Attempts that workers reported, by skill and outcome.", "skill", "outcome"),
		waits:      counters("waits_total", "Waits for a person that were opened, by kind.", "kind"),
		tokens:     counters("model_tokens_total", "Tokens of model calls, by kind.", "kind"),
		outages:    counters("decider_outages_total", "Calls of the decider that are to be made again.").WithLabelValues(),
		conflicts:  counters("append_conflicts_total", "Appends that found the run changed.").WithLabelValues(),
		runSeconds: histogram("run_seconds", "Time from a run's first record to its last.", 0.001, 13),
		thinking:   histogram("decide_seconds", "Time of one call of the decider, search included.", 0.001, 10),
		appendings: histogram("append_seconds", "Time to decide, sign and store one record.", 0.0001, 9),
	}
	// A series that begins at 1 shows no increase, so an alert would miss the first.
	for _, kind := range []bus.WaitKind{bus.Approval, bus.Question, bus.Review} {
		m.waits.WithLabelValues(string(kind))
	}
	return m
}

func (m *metrics) recorded(t machine.Transition, s *machine.State, took time.Duration) {
	m.appendings.Observe(took.Seconds())
	var used bus.Tokens
	switch in := t.Input; {
	case in.Requested != nil:
		m.started.Inc()
	case in.Reported != nil:
		m.reports.WithLabelValues(s.Step(in.Reported.Step).Pin.Skill, string(in.Reported.Outcome)).Inc()
	case in.Decided != nil:
		used = in.Decided.Decision.Tokens
	case in.Filled != nil:
		used = in.Filled.Tokens
	}
	if used.Prompt > 0 && used.Completion >= 0 {
		m.tokens.WithLabelValues("prompt").Add(float64(used.Prompt))
		m.tokens.WithLabelValues("completion").Add(float64(used.Completion))
	}
	for _, e := range t.Events {
		if e.Opened != nil {
			m.waits.WithLabelValues(string(e.Opened.Kind)).Inc()
		}
		if e.Ended != "" {
			m.ended.WithLabelValues(string(e.Ended)).Inc()
			m.runSeconds.Observe(s.Updated.Sub(s.Created).Seconds())
		}
	}
}
