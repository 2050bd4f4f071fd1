// Package filter evaluates the filter language that Logging, Workflows and
// Monitoring share, in which OR binds tighter than AND. It rejects whatever it
// does not understand, so that a wrong filter fails here and not at Google.
package filter

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const longest = 20_000

// Fields returns a record's value for a field, and whether it has one.
type Fields func(name string) (string, bool)

// Filter is a parsed filter.
type Filter struct {
	match func(Fields) bool
	// After holds the lower bound that the filter puts on each time field.
	After map[string]time.Time
	// Equal holds the one value that the filter allows for a field.
	Equal map[string]string
}

// Match reports whether a record passes.
func (f Filter) Match(fields Fields) bool { return f.match(fields) }

var (
	token     = regexp.MustCompile(`^\s*(>=|<=|!=|[=<>:()*,]|(?:"(?:[^"\\]|\\.)*"|[\w.@-])+)`)
	timeField = regexp.MustCompile(`(Time|_time|[tT]imestamp)$`)
	// compares lists the results of a comparison that satisfy each operator.
	compares = map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
)

type parser struct {
	tokens []string
	known  []string
	err    error
}

// Parse reads a filter over the known fields; one that ends in a dot is a prefix.
func Parse(text string, known ...string) (Filter, error) {
	if len(text) > longest {
		return Filter{}, fmt.Errorf("the filter is longer than %d characters", longest)
	}
	p := &parser{known: known}
	for rest := strings.TrimSpace(text); rest != ""; {
		m := token.FindStringSubmatch(rest)
		if m == nil {
			return Filter{}, fmt.Errorf("cannot parse the filter at %.20q", rest)
		}
		p.tokens, rest = append(p.tokens, m[1]), rest[len(m[0]):]
	}
	f := Filter{After: map[string]time.Time{}, Equal: map[string]string{}}
	f.match = p.all(&f)
	if p.err == nil && len(p.tokens) > 0 {
		p.fail("unexpected " + p.tokens[0])
	}
	return f, p.err
}

func (p *parser) fail(why string) {
	p.tokens = nil
	if p.err == nil {
		p.err = fmt.Errorf("invalid filter: %s", why)
	}
}

func (p *parser) accept(word string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != word {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		p.fail("it ends too soon")
		return ""
	}
	word := p.tokens[0]
	p.tokens = p.tokens[1:]
	return word
}

// all parses terms joined by AND. Only at the top do they bound the whole.
func (p *parser) all(top *Filter) func(Fields) bool {
	var terms []func(Fields) bool
	for len(p.tokens) > 0 && p.tokens[0] != ")" {
		if len(terms) > 0 {
			p.accept("AND")
		}
		const comparisonLength = 3
		bounds := top
		if len(p.tokens) > comparisonLength && p.tokens[comparisonLength] == "OR" {
			bounds = nil
		}
		choices := []func(Fields) bool{p.term(bounds)}
		for p.accept("OR") {
			choices = append(choices, p.term(nil))
		}
		terms = append(terms, func(fields Fields) bool {
			return slices.ContainsFunc(choices, func(choice func(Fields) bool) bool { return choice(fields) })
		})
	}
	return func(fields Fields) bool {
		return !slices.ContainsFunc(terms, func(term func(Fields) bool) bool { return !term(fields) })
	}
}

// term parses a negation, a group or a comparison. It records a comparison's
// bound in top, unless that is nil.
func (p *parser) term(top *Filter) func(Fields) bool {
	if p.accept("NOT") {
		inner := p.term(nil)
		return func(fields Fields) bool { return !inner(fields) }
	}
	if !p.accept("(") {
		return p.comparison(top)
	}
	if p.accept(")") {
		p.fail("empty parentheses")
	}
	inner := p.all(nil)
	if !p.accept(")") {
		p.fail("a parenthesis is not closed")
	}
	return inner
}

func (p *parser) knows(field string) bool {
	return slices.ContainsFunc(p.known, func(known string) bool {
		return known == field || strings.HasSuffix(known, ".") && strings.HasPrefix(field, known)
	})
}

func (p *parser) comparison(top *Filter) func(Fields) bool {
	name := strings.ReplaceAll(p.next(), `"`, "")
	operator := p.next()
	if !p.knows(name) {
		p.fail("unknown field " + name)
	}
	if operator != ":" && compares[operator] == nil {
		p.fail("unknown operator " + operator)
	}
	values := p.values()
	if timeField.MatchString(name) {
		bound, err := time.Parse(time.RFC3339Nano, values[0])
		if err != nil {
			p.fail(name + " needs an RFC 3339 time")
		}
		if top != nil && strings.HasPrefix(operator, ">") {
			top.After[name] = bound
		}
		return compareTime(name, operator, bound)
	}
	if top != nil && operator == "=" && len(values) == 1 {
		top.Equal[name] = values[0]
	}
	return compareText(name, operator, values)
}

func compareTime(name, operator string, bound time.Time) func(Fields) bool {
	return func(fields Fields) bool {
		text, present := fields(name)
		if !present {
			return false
		}
		at, err := time.Parse(time.RFC3339Nano, text)
		return err == nil && slices.Contains(compares[operator], at.Compare(bound))
	}
}

func compareText(name, operator string, values []string) func(Fields) bool {
	var tests []func(have string) bool
	for _, want := range values {
		tests = append(tests, textTest(operator, strings.ToLower(want)))
	}
	return func(fields Fields) bool {
		have, present := fields(name)
		have = strings.ToLower(have)
		return present && slices.ContainsFunc(tests, func(holds func(string) bool) bool { return holds(have) })
	}
}

// textTest orders whole numbers by their value, and anything else as text.
func textTest(operator, want string) func(have string) bool {
	if operator == ":" {
		return func(have string) bool { return want == "*" || strings.Contains(have, want) }
	}
	orders := compares[operator]
	wantedNumber, notNumber := strconv.ParseInt(want, 10, 64)
	return func(have string) bool {
		if notNumber == nil {
			if number, err := strconv.ParseInt(have, 10, 64); err == nil {
				return slices.Contains(orders, cmp.Compare(number, wantedNumber))
			}
		}
		return slices.Contains(orders, strings.Compare(have, want))
	}
}

// values parses one value, Logging's ("a" OR "b"), or Monitoring's one_of("a", "b").
func (p *parser) values() []string {
	separator := "OR"
	if p.accept("one_of") {
		separator = ","
	}
	if !p.accept("(") {
		return []string{p.value()}
	}
	values := []string{p.value()}
	for p.accept(separator) {
		values = append(values, p.value())
	}
	if !p.accept(")") {
		p.fail("a list of values is not closed")
	}
	return values
}

func (p *parser) value() string {
	word := p.next()
	if unquoted, err := strconv.Unquote(word); err == nil {
		return unquoted
	}
	return word
}
