package proxy

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sideboard/sideboard/fallback"
	"github.com/sideboard/sideboard/internal/api"
)

func (p *Proxy) registerMetrics() {
	gauge := func(name, help string, labels prometheus.Labels, value func() float64) {
		promauto.With(p.options.Metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
	}
	gauge("sideboard_hot_sub_boards", "Sub-boards kept in memory and refreshed.", nil, func() float64 { return float64(p.cache.Len()) })
	gauge("sideboard_replica_bytes", "Memory taken by hot sub-boards.", nil, func() float64 { return float64(p.cache.Bytes()) })
	gauge("sideboard_replica_budget_bytes", "The share of --memory that hot sub-boards may take.", nil, func() float64 {
		replicas, _, _ := shares(p.options.Memory)
		return float64(replicas)
	})
	gauge("sideboard_snapshot_bytes", "Memory taken by snapshots.", nil, func() float64 { return float64(p.snapshots.Bytes()) })
	gauge("sideboard_memory_budget_bytes", "The process's --memory.", nil, func() float64 { return float64(p.options.Memory) })
	gauge("sideboard_oldest_copy_seconds", "Age of the oldest copy that is being read.", nil, func() float64 { return p.oldestCopy().Seconds() })
	p.options.Metrics.MustRegister(prometheus.CollectorFunc(p.collectBreakers))
}

// collectBreakers lists the breakers afresh, since Redis's masters come and go.
func (p *Proxy) collectBreakers(metrics chan<- prometheus.Metric) {
	desc := prometheus.NewDesc("sideboard_breaker_open", "1 while calls to the target are being avoided.", []string{"target"}, nil)
	for _, b := range p.breakers() {
		var open float64
		if b.Open() {
			open = 1
		}
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, open, b.Target)
	}
}

func (p *Proxy) breakers() []*fallback.Breaker {
	breakers := []*fallback.Breaker{p.backend.breaker}
	for link := range mastersOf(p.redis) {
		breakers = append(breakers, link.breaker)
	}
	return breakers
}

// servedCopy is when a copy was last confirmed, and when it answered a read.
type servedCopy struct{ asOf, at time.Time }

// recent allows for the pause between two scrapes or reports.
func (c *servedCopy) recent() bool { return c != nil && time.Since(c.at) < 15*time.Second }

func (p *Proxy) noteLastResort(r *api.Read) {
	if oldest := p.lastResort.Load(); !oldest.recent() || !r.AsOf.After(oldest.asOf) {
		p.lastResort.Store(&servedCopy{r.AsOf, r.Now})
	}
}

func (p *Proxy) oldestCopy() (age time.Duration) {
	if served := p.lastResort.Load(); served.recent() {
		age = served.at.Sub(served.asOf)
	}
	for e := range p.cache.All() {
		if v := e.View(); v != nil && !e.Dozing() {
			age = max(age, time.Since(v.AsOf))
		}
	}
	return age
}
