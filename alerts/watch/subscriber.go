package watch

import (
	"context"

	"headroom/alerts"
)

// Update is the latest board, and what has happened since the subscriber's
// previous update. Subscribers share its contents, and must not change them.
type Update struct {
	Board
	// ViewChanged is false if only time has passed.
	ViewChanged bool
	// Changes are oldest first.
	Changes []Change
	// Urgent holds the alerts that should wake someone; see alerts.Bell.
	Urgent []*alerts.Alert
}

// followedBy joins two updates into one that loses no change.
func (u Update) followedBy(later Update) Update {
	return Update{
		Board:       later.Board,
		ViewChanged: u.ViewChanged || later.ViewChanged,
		Changes:     append(u.Changes, later.Changes...),
		Urgent:      append(u.Urgent, later.Urgent...),
	}
}

// subscriber holds what one reader has yet to take.
type subscriber struct {
	offers chan Update
	gone   chan struct{}
}

func newSubscriber() *subscriber {
	return &subscriber{offers: make(chan Update, 1), gone: make(chan struct{})}
}

// offer never waits for the reader, since deliver always takes offers.
func (s *subscriber) offer(update Update) {
	select {
	case s.offers <- update:
	case <-s.gone:
	}
}

// deliver passes offers on at the reader's pace, until ctx ends.
func (s *subscriber) deliver(ctx context.Context, reader chan<- Update) {
	defer close(s.gone)
	var pending Update
	var ready chan<- Update // nil while nothing is pending
	for {
		select {
		case update := <-s.offers:
			pending = pending.followedBy(update)
			ready = reader
		case ready <- pending:
			pending = Update{}
			ready = nil
		case <-ctx.Done():
			return
		}
	}
}
