package policy

import (
	"regexp"
	"strconv"
)

// Category says whether trying again can help.
type Category string

// The categories.
const (
	Retryable    Category = "retryable"
	NonRetryable Category = "non_retryable"
	MayBeRunning Category = "may_be_running"
	Unknown      Category = "unknown"
)

var (
	// A number is a status only where the words around it say so.
	statusCode = regexp.MustCompile(`(?i)(?:(?:^|[^\w/-])(?:HTTP(?:/[\d.]+)?(?: ?error| status)?|error code|status(?:[ _]code)?|response code|error)|"code")"?\s*[:=]?\s*"?([45]\d\d)(?:$|[^\w./-]|\.(?:\s|$))` +
		`|(?:^|[\s(:"])([45]\d\d):? \(?(?:Client Error|Server Error|Bad Request|Unauthorized|Forbidden|Not Found|Request Timeout|Unprocessable|Too Many Requests|Internal Server|Bad Gateway|Service Unavailable|Gateway Time|(?:GET|POST|PUT|PATCH|DELETE) http)`)
	connectorWait = regexp.MustCompile(`(?i)\bTimeout of \d+(\.\d+)? seconds exceeded`)
	nonZeroExit   = regexp.MustCompile(`(?i)\b(?:exit(?:ed)?(?: with)?(?: (?:code|status))?[:= (]+[1-9]\d*|non-?zero (?:exit|status|code))`)
	transient     = regexp.MustCompile(`(?i)\b(?:Connection(?:Failed)?Error|connection (?:was )?(?:error|refused|reset|failed|aborted|closed|timed out)|broken pipe|rate[ -]?limit(?:s|ed|ing|Exceeded)?|too many requests|quota exceeded|RESOURCE_EXHAUSTED|(?:read|connect|request|call|operation|storage|GCS|API) (?:timed out|timeout)|DEADLINE_EXCEEDED|deadline exceeded|TimeoutError)\b`)
)

// StatusCode returns the first HTTP status that text presents as one, or 0.
func StatusCode(text string) int {
	m := statusCode.FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	code, _ := strconv.Atoi(m[1] + m[2])
	return code
}

// Classify puts an error in its category. The code is the outermost HTTP
// status, or 0 to take it from the text.
func Classify(code int, text string) Category {
	if code == 0 {
		code = StatusCode(text)
	}
	switch code {
	case 408, 429, 500, 502, 503, 504:
		return Retryable
	case 400, 401, 403, 404, 422:
		return NonRetryable
	case 0:
	default:
		return Unknown
	}
	switch {
	case connectorWait.MatchString(text):
		return MayBeRunning
	case nonZeroExit.MatchString(text):
		return NonRetryable
	case transient.MatchString(text):
		return Retryable
	}
	return Unknown
}

// WorkflowsRetries reports whether Workflows' default predicate retries an
// HTTP status. It leaves out 408 and 500, although the written policy lists them.
func WorkflowsRetries(code int) bool {
	return code == 429 || code == 502 || code == 503 || code == 504
}
