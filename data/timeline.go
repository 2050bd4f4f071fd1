package data

import (
	"hash/maphash"
	"iter"
	"math"
)

// span is when something happened, in Unix milliseconds, and a hash of a name that it goes by, or 0.
type span struct {
	from, until int64
	name        uint64
}

func (s span) meets(other span) bool {
	return s.from <= other.until && other.from <= s.until || s.name == other.name && s.name != 0
}

func (r *Resource) span() span {
	return span{from: r.Created.UnixMilli(), until: r.Created.UnixMilli(), name: maphash.String(shardSeed, r.Name)}
}

// span meets that of every resource that the call can have created.
func (c *call) span() span {
	s := span{from: c.from.Add(-clockSlack).UnixMilli(), until: math.MaxInt64}
	if !c.until.IsZero() {
		s.until = c.until.Add(clockSlack).UnixMilli()
	}
	if c.named != "" {
		s.name = maphash.String(shardSeed, c.named)
	}
	return s
}

// timeline is a map whose values can be searched by their spans. Those lie side
// by side, so a search of ten thousand takes microseconds, and needs no order.
type timeline[K comparable, V interface{ span() span }] struct {
	index  map[K]int
	keys   []K
	values []V
	spans  []span
}

func (t *timeline[K, V]) get(key K) (value V) {
	if at, held := t.index[key]; held {
		return t.values[at]
	}
	return value
}

func (t *timeline[K, V]) set(key K, value V) {
	if at, held := t.index[key]; held {
		t.values[at], t.spans[at] = value, value.span()
		return
	}
	if t.index == nil {
		t.index = map[K]int{}
	}
	t.index[key] = len(t.keys)
	t.keys, t.values, t.spans = append(t.keys, key), append(t.values, value), append(t.spans, value.span())
}

func (t *timeline[K, V]) delete(key K) {
	at, held := t.index[key]
	if !held {
		return
	}
	t.index[t.keys[len(t.keys)-1]] = at
	delete(t.index, key)
	t.keys, t.values, t.spans = fillFromEnd(t.keys, at), fillFromEnd(t.values, at), fillFromEnd(t.spans, at)
}

// fillFromEnd removes an item, and puts the last in its place.
func fillFromEnd[T any](items []T, at int) []T {
	last := len(items) - 1
	items[at] = items[last]
	clear(items[last:])
	return items[:last]
}

// meeting yields the values whose spans meet a given one.
func (t *timeline[K, V]) meeting(wanted span) iter.Seq[V] {
	return func(yield func(V) bool) {
		for at, s := range t.spans {
			if s.meets(wanted) && !yield(t.values[at]) {
				return
			}
		}
	}
}
