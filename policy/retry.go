package policy

import (
	"cmp"
	"math"
	"time"
)

// Retry is a backoff schedule. In a pipeline, stage or tier, what it leaves
// out is inherited.
type Retry struct {
	MaxRetries *int          `key:"max_retries" check:"retries"`
	BaseDelay  time.Duration `key:"base_delay_seconds" check:"fraction"`
	MaxDelay   time.Duration `key:"max_delay_seconds" check:"fraction"`
	Factor     float64       `key:"backoff_factor" check:"factor"`
}

// RetryFor returns the retry policy for starting a job: a tier's beats a stage's, which
// beats its pipeline's. The stage may be nil.
func (p *Policy) RetryFor(pipeline *Pipeline, stage *Stage, tier string) Retry {
	retry := pipeline.Retry.Over(p.Retry)
	if stage != nil {
		retry = stage.Retry.Over(retry)
	}
	return p.TierRetry[tier].Over(retry)
}

// Over fills what r leaves out from base.
func (r Retry) Over(base Retry) Retry {
	return Retry{
		MaxRetries: cmp.Or(r.MaxRetries, base.MaxRetries),
		BaseDelay:  cmp.Or(r.BaseDelay, base.BaseDelay),
		MaxDelay:   cmp.Or(r.MaxDelay, base.MaxDelay),
		Factor:     cmp.Or(r.Factor, base.Factor),
	}
}

// Delays lists the wait before each retry.
func (r Retry) Delays() []time.Duration {
	if r.MaxRetries == nil {
		return nil
	}
	delays := make([]time.Duration, *r.MaxRetries)
	for n := range delays {
		delays[n] = time.Duration(min(float64(r.BaseDelay)*math.Pow(r.Factor, float64(n)), float64(r.MaxDelay)))
	}
	return delays
}

// Overhead is the sum of Delays.
func (r Retry) Overhead() (total time.Duration) {
	for _, delay := range r.Delays() {
		total += delay
	}
	return total
}

const doubling = 2

// Bound limits one of Headroom's own calls.
type Bound struct {
	// Timeout is the deadline of each attempt.
	Timeout time.Duration
	Retry   Retry
	// Jitter is the largest share of a delay that is added to it at random.
	Jitter float64
}

// CallBound limits every call but a launch.
func (p *Policy) CallBound() Bound {
	c := p.Calls
	retry := Retry{MaxRetries: &c.MaxRetries, BaseDelay: c.BaseDelay, MaxDelay: c.MaxDelay, Factor: doubling}
	return Bound{Timeout: c.Timeout, Retry: retry, Jitter: c.Jitter}
}

// LaunchBound limits a launch.
func (p *Policy) LaunchBound() Bound {
	g := p.Generation
	retry := Retry{MaxRetries: &g.MaxRetries, BaseDelay: g.BaseDelay, MaxDelay: g.MaxDelay, Factor: doubling}
	return Bound{Timeout: g.Timeout, Retry: retry, Jitter: p.Calls.Jitter}
}

// WorstCase is how long a call takes if every attempt runs to its deadline,
// without jitter and with the most jitter.
func (b Bound) WorstCase() (plain, jittered time.Duration) {
	waits := b.Retry.Overhead()
	plain = time.Duration(len(b.Retry.Delays())+1)*b.Timeout + waits
	return plain, plain + time.Duration(float64(waits)*b.Jitter)
}
