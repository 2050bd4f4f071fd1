// Package intern lets equal values share one copy. The standard library's unique
// hands out copies, and so cannot stand behind an embedded pointer.
package intern

// mostValues bounds a pool, since most of its values are never asked for again.
const mostValues = 4096

// Pool holds values that were asked for lately. Its zero value is ready, and it is not safe for concurrent use.
type Pool[T comparable] struct{ held map[T]*T }

// Of returns a copy of a value, which may be shared and so must not be changed.
func (p *Pool[T]) Of(value *T) *T {
	if shared := p.held[*value]; shared != nil {
		return shared
	}
	if p.held == nil || len(p.held) == mostValues {
		p.held = map[T]*T{}
	}
	shared := new(*value)
	p.held[*shared] = shared
	return shared
}
