package data

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"headroom/policy"
)

// Failure is an error made readable.
type Failure struct {
	// Message is the innermost message, on one line.
	Message string
	// Code is the outermost HTTP status, or 0.
	Code     int
	Category policy.Category
}

const longestMessage = 300

var (
	htmlStart   = regexp.MustCompile(`(?i)<(!doctype html|html|head|body|title)\b`)
	htmlTitle   = regexp.MustCompile(`(?is)<(?:title|h1)[^>]*>([^<]*\S[^<]*)<`)
	htmlMarkup  = regexp.MustCompile(`(?is)<style.*?</style>|<script.*?</script>|<[^>]*>`)
	stepContext = regexp.MustCompile(`\s*\bin step "[^"]*", routine "[^"]*", line: \d+(: )?`)
)

// innerKeys lead from an error towards its cause, the most telling first.
var innerKeys = []string{
	"body", "operation.error",
	`operation.status.conditions.#(status=="False").message`, `status.conditions.#(status=="False").message`,
	"payload", "error", "message", "detail", "reason", "context", "code",
}

// ParseFailure reads an error: plain text, JSON, an HTML page, or these nested
// in each other, as in a child execution's failure.
func ParseFailure(text string) Failure {
	var f Failure
	var layers []string
	f.Message = f.unwrap(text, &layers, 0)
	whole := strings.Join(layers, "\n")
	f.Category = policy.Classify(f.Code, whole)
	if f.Code == 0 {
		f.Code = policy.StatusCode(whole)
	}
	if f.Code != 0 && policy.StatusCode(f.Message) != f.Code {
		f.Message = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", f.Code, f.Message), ": ")
	}
	return f
}

// unwrap returns the innermost message, and gathers the text of each layer.
func (f *Failure) unwrap(text string, layers *[]string, depth int) string {
	const deepest = 12
	text = strings.TrimSpace(text)
	value := gjson.Parse(text)
	switch {
	case depth > deepest:
	case value.Type == gjson.String && gjson.Valid(text):
		return f.unwrap(value.Str, layers, depth+1)
	case value.IsObject():
		message := f.unwrapObject(value, layers, depth)
		if message != "" || depth > 0 {
			return message
		}
	case stepContext.MatchString(text):
		at := stepContext.FindStringIndex(text)
		*layers = append(*layers, text[:at[0]])
		if rest := text[at[1]:]; strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, `"`) {
			return cmp.Or(f.unwrap(rest, layers, depth+1), oneLine(text[:at[0]]))
		}
		text = text[:at[0]]
	case htmlStart.MatchString(text):
		*layers = append(*layers, text[:htmlStart.FindStringIndex(text)[0]])
		if title := htmlTitle.FindStringSubmatch(text); title != nil {
			text = title[1]
		}
		text = strings.TrimSuffix(html.UnescapeString(htmlMarkup.ReplaceAllString(text, " ")), "!!1")
	}
	*layers = append(*layers, text)
	return oneLine(text)
}

func (f *Failure) unwrapObject(object gjson.Result, layers *[]string, depth int) string {
	code := int(object.Get("code").Int())
	isErrorStatus := code >= 400 && code < 600
	if isErrorStatus && f.Code == 0 && policy.StatusCode(strings.Join(*layers, "\n")) == 0 {
		f.Code = code
	}
	*layers = append(*layers, object.Get("message").Str, object.Get("tags").Raw)
	for _, key := range innerKeys {
		inner := object.Get(key)
		if inner.Type != gjson.String && !inner.IsObject() {
			continue
		}
		if message := f.unwrap(inner.String(), layers, depth+1); message != "" {
			return message
		}
	}
	return ""
}

// oneLine keeps the first paragraph, or the last line of a traceback. Of a
// long line it keeps both ends, since the reason often comes last.
func oneLine(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "Traceback") {
		text = text[strings.LastIndex(text, "\n")+1:]
	}
	text, _, _ = strings.Cut(text, "\n\n")
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > longestMessage {
		// A cut could part a secret from the name that gives it away.
		line = []rune(Mask(string(line)))
	}
	if len(line) > longestMessage {
		return string(line[:longestMessage/2]) + " … " + string(line[len(line)-longestMessage/2:])
	}
	return string(line)
}

// Failure explains a broken job or, with a nil job, the run: by the job's
// error, else the run's, else the step where it ended.
func (r *Run) Failure(job *Job) Failure {
	if job == nil {
		job = r.BrokenJob()
	}
	if job != nil && job.Error != "" {
		return ParseFailure(job.Error)
	}
	f := r.OwnFailure()
	if left := r.LeftBehindJob(); job == nil && left != nil {
		f.Message, f.Category = cmp.Or(f.Message, ParseFailure(left.Error).Message), policy.MayBeRunning
	}
	switch {
	case f.Message != "":
	case job != nil && job.State == JobTimedOut && (r.State != StateFailed || r.Step == ""):
		f.Message = "hit its timeout" // the run went on, so its last step says nothing
	case r.Step != "" && r.Over():
		f.Message = "ended at step " + r.Step
	default:
		f.Message = "no error was recorded"
	}
	return f
}

// OwnFailure reads the run's error, or the message of a result that tells of
// a failure. Its Message is empty if there is neither.
func (r *Run) OwnFailure() Failure {
	if r.failure != nil {
		return *r.failure
	}
	for _, text := range []string{r.ErrorPayload, r.ErrorContext} {
		if f := ParseFailure(text); f.Message != "" && f.Message != "null" {
			if f.Category == policy.Unknown && f.Code == 0 {
				f.Category = ParseFailure(r.ErrorContext).Category
			}
			return f
		}
	}
	saysPartial := strings.EqualFold(gjson.Get(r.Result, "status").Str, "PARTIAL_SUCCESS")
	if saysPartial || r.Outcome == Failed && r.Result != "" {
		if f := ParseFailure(r.Result); !strings.HasPrefix(f.Message, "{") {
			return f
		}
	}
	return Failure{Category: policy.Unknown}
}
