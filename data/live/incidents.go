package live

import (
	"context"

	"headroom/data"
)

func (f *Feed) watchIncidents(ctx context.Context, passed func()) {
	if !f.Follow {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.pace.Patience)
		defer cancel()
	}
	ctx, done := f.showStalls(ctx, monitoringSource, "")
	defer done()
	for more := f.await(f.clockSet); more; more = f.pause(f.pace.Slow, nil) {
		began := f.Now()
		incidents, err := f.cloud.Incidents(ctx)
		f.update(func(s *state) {
			s.monitoring = data.Health{At: s.monitoring.At, Lasts: s.lasts(s.pace.Slow), Err: err}
			if err == nil {
				s.monitoring.At, s.incidents = began, incidents
			}
		})
		passed()
	}
}
