package worker

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	steps   *prometheus.CounterVec
	seconds *prometheus.HistogramVec
	running prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	return &metrics{
		steps: shared(registerer, prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "skillbus_worker_steps_total", Help: "Attempts that this worker ran, by skill and outcome.",
		}, []string{"skill", "outcome"})),
		seconds: shared(registerer, prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "skillbus_worker_step_seconds", Help: "How long attempts ran.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"skill"})),
		running: shared(registerer, prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "skillbus_worker_running_steps", Help: "Attempts that are running now.",
		})),
	}
}

// shared lets the workers of one process, such as one that replaces another, count together.
func shared[C prometheus.Collector](registerer prometheus.Registerer, collector C) C {
	if registerer == nil {
		return collector
	}
	if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](registerer.Register(collector)); ok {
		if existing, ok := taken.ExistingCollector.(C); ok {
			return existing
		}
	}
	return collector
}
