package live

import "context"

// fullPage is the most executions that Google sends in one page of the FULL view.
const fullPage = 100

// pageSlots bounds the pages of executions that are being fetched, decoded or stored.
type pageSlots struct {
	// first is for a listing's first page. later is for those after a full one,
	// which are large, and must not keep any workflow's first page waiting.
	first, later chan struct{}
}

func newPageSlots(concurrency int) pageSlots {
	const laterShare = 4
	return pageSlots{
		first: make(chan struct{}, concurrency),
		later: make(chan struct{}, max(concurrency/laterShare, 1)),
	}
}

// slot is one listing's place. It holds none once its context has ended, when no call can be made.
type slot struct {
	slots pageSlots
	held  chan struct{}
}

func (p pageSlots) take(ctx context.Context) *slot {
	s := &slot{slots: p}
	s.acquire(ctx, p.first)
	return s
}

// queueForNextPage lets the long listings take turns.
func (s *slot) queueForNextPage(ctx context.Context) {
	s.release()
	s.acquire(ctx, s.slots.later)
}

func (s *slot) acquire(ctx context.Context, pool chan struct{}) {
	select {
	case pool <- struct{}{}:
		s.held = pool
	case <-ctx.Done():
	}
}

func (s *slot) release() {
	if s.held != nil {
		<-s.held
		s.held = nil
	}
}
