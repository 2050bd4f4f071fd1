package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"headroom/data"
	"headroom/policy"
)

// Filter selects rows. The zero Filter selects all.
type Filter struct {
	terms []test
	// WantsSkipped is set if the filter asks for skipped runs or for one run.
	WantsSkipped bool
}

type subject struct {
	Row
	snapshot *data.Snapshot
	now      time.Time
}

type test func(*subject) bool

func (s *subject) judge() Judgement { return Judge(s.snapshot.Policy, s.Row, s.now) }

// anyJob tests the row's job, or each job of a run.
func (s *subject) anyJob(test func(*data.Job) bool) bool {
	if s.Job != nil {
		return test(s.Job)
	}
	for i := range s.Run.Jobs {
		if test(&s.Run.Jobs[i]) {
			return true
		}
	}
	return false
}

// wordField is matched by name:value. One with choices takes a prefix of one.
type wordField struct {
	choices string
	has     func(s *subject, value string) bool
}

var wordFields = map[string]wordField{
	"pipeline": {"", func(s *subject, v string) bool { return containsFold(s.Run.Workflow, v) }},
	"scene":    {"", func(s *subject, v string) bool { return containsFold(s.Scene(), v) }},
	"location": {"", func(s *subject, v string) bool { return containsFold(s.Run.Location, v) }},
	"id":       {"", func(s *subject, v string) bool { return strings.HasPrefix(s.Run.ID, v) }},
	"job": {"", func(s *subject, v string) bool {
		return s.anyJob(func(j *data.Job) bool { return containsFold(j.Name, v) })
	}},
	"stage": {"", func(s *subject, v string) bool {
		return s.anyJob(func(j *data.Job) bool { return containsFold(j.Stage, v) })
	}},
	"error": {"", func(s *subject, v string) bool {
		return s.Run.Broken() && containsFold(s.Run.Failure(s.Job).Message, v)
	}},
	"level": {"ok warning critical", func(s *subject, v string) bool { return s.judge().Level.String() == v }},
	"outcome": {"queued running cancelled failed skipped partial succeeded unknown exhausted timed_out", func(s *subject, v string) bool {
		return s.Run.Outcome.String() == v || (v == "exhausted" || v == "timed_out") && s.anyJob(func(j *data.Job) bool { return j.State.String() == v })
	}},
	"state": {"active queued succeeded failed cancelled unavailable unknown running submitted timed_out exhausted unreported", func(s *subject, v string) bool {
		if s.Job == nil && (v == "succeeded" || v == "failed") {
			return strings.EqualFold(string(s.Run.State), v)
		}
		return s.Job == nil && strings.EqualFold(string(s.Run.State), v) || s.anyJob(func(j *data.Job) bool { return j.State.String() == v })
	}},
	"source": {"policy logged override default enforced", func(s *subject, v string) bool {
		return s.anyJob(func(j *data.Job) bool { return j.Source.String() == v })
	}},
	"category": {"retryable non_retryable may_be_running unknown", func(s *subject, v string) bool {
		return s.Run.Broken() && (s.Job == nil || s.Job.State.Broken()) && string(s.Run.Failure(s.Job).Category) == v
	}},
	"is": {"broken mended retry unverified", func(s *subject, v string) bool {
		switch v {
		case "broken":
			return unattended(s.snapshot, s.Row)
		case "mended":
			return (s.Job == nil || s.Job.State.Broken()) && s.snapshot.MendedBy(s.Run, s.Job) != nil
		case "retry":
			return s.Run.RetryOf != ""
		}
		return s.Run.Unverified
	}},
}

// numberField is matched by comparison. A value that is not known is NaN.
type numberField struct {
	parse func(string) (float64, error)
	of    func(*subject) float64
}

var numberFields = map[string]numberField{
	"ratio": {parseRatio, func(s *subject) float64 { j := s.judge(); return known(j.Ratio, j.Known) }},
	"level": {parseLevel, func(s *subject) float64 { return float64(s.judge().Level) }},
	"age":   {parseSeconds, func(s *subject) float64 { return s.now.Sub(s.Began()).Seconds() }},
	"left":  {parseSeconds, func(s *subject) float64 { u := s.judge().Focus; return known(u.Left().Seconds(), u.Live) }},
	"elapsed": {parseSeconds, func(s *subject) float64 {
		if s.Job != nil {
			return s.Job.Elapsed(s.now).Seconds()
		}
		elapsed, ok := s.Run.Elapsed(s.now)
		return known(elapsed.Seconds(), ok)
	}},
}

var (
	aliases   = map[string]string{"workflow": "pipeline", "usage": "ratio", "usage_ratio": "ratio", "scene_id": "scene", "execution_id": "id"}
	fieldTerm = regexp.MustCompile(`(?s)^([a-z_]+)(>=|<=|!=|[:=<>])(.*)$`)
	termText  = regexp.MustCompile(`(?:"[^"]*"?|[^\s"])+`)
	operators = map[string][]int{">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}, "=": {0}, ":": {0}}
)

func known(value float64, ok bool) float64 {
	if !ok {
		return math.NaN()
	}
	return value
}

func parseRatio(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	ratio, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(ratio) {
		return 0, fmt.Errorf("%q is not a ratio: write 0.8 or 80%%", text)
	} else if percent {
		ratio /= 100
	}
	return ratio, nil
}

func parseSeconds(text string) (float64, error) {
	d, err := policy.ParseDuration(text)
	return d.Seconds(), err
}

func parseLevel(text string) (float64, error) {
	levels := strings.Fields(wordFields["level"].choices)
	level, err := complete("level", text, levels)
	return float64(slices.Index(levels, level)), err
}

func complete(field, prefix string, choices []string) (string, error) {
	matches := slices.DeleteFunc(slices.Clone(choices), func(c string) bool { return !strings.HasPrefix(c, prefix) })
	if len(matches) != 1 {
		return "", fmt.Errorf("%s cannot be %q: %s", field, prefix, policy.Suggest(prefix, choices))
	}
	return matches[0], nil
}

// FilterFields names the fields that a filter may use.
func FilterFields() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(wordFields)), maps.Keys(numberFields))
	slices.Sort(names)
	return slices.Compact(names)
}

// ParseFilter reads terms that must all hold: free text, field:value or
// field:a,b, and comparisons such as ratio>0.8. A leading ! negates a term.
func ParseFilter(text string) (Filter, error) {
	var f Filter
	for _, term := range termText.FindAllString(strings.ToLower(text), -1) {
		term, negated := strings.CutPrefix(term, "!")
		if term == "" {
			return Filter{}, fmt.Errorf("! needs a term after it, as in !outcome:skipped")
		}
		holds := freeText(strings.ReplaceAll(term, `"`, ""))
		if m := fieldTerm.FindStringSubmatch(term); m != nil {
			name, operator, value := cmp.Or(aliases[m[1]], m[1]), m[2], strings.ReplaceAll(m[3], `"`, "")
			if operator == "!=" {
				operator, negated = "=", !negated
			}
			var err error
			if holds, err = fieldTest(name, operator, value); err != nil {
				return Filter{}, err
			}
			f.WantsSkipped = f.WantsSkipped || !negated && (name == "id" || name == "outcome" && strings.Contains(value, "sk"))
		} else if term == "skipped" && !negated {
			f.WantsSkipped = true
		}
		f.terms = append(f.terms, func(s *subject) bool { return holds(s) != negated })
	}
	return f, nil
}

func fieldTest(name, operator, value string) (test, error) {
	word, isWord := wordFields[name]
	number, isNumber := numberFields[name]
	switch {
	case !isWord && !isNumber:
		return nil, fmt.Errorf("there is no field %q: %s", name, policy.Suggest(name, FilterFields()))
	case value == "":
		return nil, fmt.Errorf("%s%s needs a value", name, operator)
	case isWord && (operator == ":" || operator == "="):
		values := strings.Split(value, ",")
		for i := range values {
			var err error
			if values[i] == "" {
				err = fmt.Errorf("%s:%s has an empty value", name, value)
			} else if word.choices != "" {
				values[i], err = complete(name, values[i], strings.Fields(word.choices))
			}
			if err != nil {
				return nil, err
			}
		}
		return func(s *subject) bool {
			return slices.ContainsFunc(values, func(v string) bool { return word.has(s, v) })
		}, nil
	case !isNumber:
		return nil, fmt.Errorf("%s cannot be compared with %s: write %[1]s:%[3]s", name, operator, value)
	}
	want, err := number.parse(value)
	accepted := operators[operator]
	return func(s *subject) bool {
		have := number.of(s)
		return !math.IsNaN(have) && slices.Contains(accepted, cmp.Compare(have, want))
	}, err
}

func freeText(text string) test {
	var outcomes, states [math.MaxUint8 + 1]bool
	for outcome := range data.Succeeded + 1 {
		outcomes[outcome] = strings.Contains(outcome.String(), text)
	}
	for state := range data.JobUnreported + 1 {
		states[state] = strings.Contains(state.String(), text)
	}
	return func(s *subject) bool {
		return containsFold(s.Run.Workflow, text) || containsFold(s.Scene(), text) || strings.HasPrefix(s.Run.ID, text) ||
			s.Job == nil && outcomes[s.Run.Outcome] || s.anyJob(func(j *data.Job) bool {
			return states[j.State] && (s.Job != nil || j.State.Broken()) || containsFold(j.Name, text) ||
				!strings.HasPrefix(j.Name, j.Stage) && containsFold(j.Stage, text)
		})
	}
}

// containsFold looks for lower-case text. It runs for every field of every
// row at each keystroke, so for ASCII it takes one pass and allocates nothing.
func containsFold(s, lower string) bool {
	const caseBit = 0x20
	if lower == "" || lower[0] >= utf8.RuneSelf {
		return strings.Contains(strings.ToLower(s), lower)
	}
	first := lower[0] | caseBit
	for i := 0; i+len(lower) <= len(s); i++ {
		if s[i]|caseBit == first && strings.EqualFold(s[i:i+len(lower)], lower) {
			return true
		}
	}
	return false
}

// Empty reports whether the filter selects everything.
func (f Filter) Empty() bool { return len(f.terms) == 0 }

func (f Filter) match(s *subject) bool {
	for _, term := range f.terms {
		if !term(s) {
			return false
		}
	}
	return true
}
