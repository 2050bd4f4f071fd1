package journal

import (
	"slices"

	"headroom/data"
)

// Merge keeps the latest word on each action, newest first.
func Merge(lists ...[]data.Record) []data.Record {
	var merged latest
	for _, list := range lists {
		for i := range list {
			merged.add(&list[i])
		}
	}
	return merged.newestFirst(everyRecord)
}

// latest holds the latest word on each action.
type latest struct {
	// records are in the order in which the actions were added, which in a journal
	// leaves little to sort.
	records []*data.Record
	placeOf map[string]int
}

func (l *latest) add(record *data.Record) {
	place, known := l.placeOf[record.ID]
	if known {
		if record.Supersedes(*l.records[place]) {
			l.records[place] = record
		}
		return
	}
	if l.placeOf == nil {
		l.placeOf = map[string]int{}
	}
	l.placeOf[record.ID] = len(l.records)
	l.records = append(l.records, record)
}

// newestFirst copies the records that keep accepts.
func (l *latest) newestFirst(keep func(*data.Record) bool) []data.Record {
	var kept []*data.Record
	for _, record := range slices.Backward(l.records) {
		if keep(record) {
			kept = append(kept, record)
		}
	}
	slices.SortFunc(kept, func(a, b *data.Record) int { return data.NewestFirst(*a, *b) })
	copies := slices.Grow([]data.Record(nil), len(kept))
	for _, record := range kept {
		copies = append(copies, *record)
	}
	return copies
}

func everyRecord(*data.Record) bool { return true }

func noRecord(*data.Record) bool { return false }
