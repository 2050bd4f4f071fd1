package sandbox

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
)

// FaultHelp describes the switches.
const FaultHelp = `  deny=TEXT, disabled=TEXT, 429=TEXT, 503=TEXT, hang=TEXT
                     fail the calls whose method or resource holds TEXT, such as
                     logging, ListLogEntries, arena-export or europe-west1
  latency=50ms       add this to every call
  skew=3m            run the sandbox's clock this far ahead
  token=TEXT         refuse gRPC calls that lack this bearer token
  launch=lose-request|lose-reply|commit-late
  run-429            Cloud Run throttles the jobs of launched runs
  tail-lifetime=10s  end each tail after this long, not after an hour
  tail-full          all ten tail sessions are taken
  tail-suppress      the tail sends suppression notices in place of entries
  tail-mute          open tails fall silent for good, as after a laptop's sleep
  late=90s           entries arrive this late
  duplicates         entries arrive twice
  shift-rows         executions shift between pages
  no-or              the Executions API rejects OR
  upstream-metrics   the duration and usage metrics do not exist
  quota-window=1s    count quotas over this span, not a minute`

type faults struct {
	failures                                       []failure
	latency, skew, late, tailLifetime, quotaWindow time.Duration
	token, launch                                  string
	runThrottled, tailFull, suppress, mute         bool
	duplicates, shiftRows, noOR, upstreamMetrics   bool
}

type failure struct {
	match, message string
	// code OK means that the call hangs.
	code codes.Code
}

var failures = map[string]failure{
	"deny":     {code: codes.PermissionDenied, message: "The caller does not have permission"},
	"disabled": {code: codes.PermissionDenied, message: "This API has not been used in the project before or it is disabled"},
	"429":      {code: codes.ResourceExhausted, message: "Quota exceeded"},
	"503":      {code: codes.Unavailable, message: "The service is currently unavailable"},
	"hang":     {},
}

func parseFaults(switches []string) (f faults, err error) {
	f.tailLifetime, f.quotaWindow = time.Hour, time.Minute
	durations := map[string]*time.Duration{"latency": &f.latency, "skew": &f.skew, "late": &f.late, "tail-lifetime": &f.tailLifetime, "quota-window": &f.quotaWindow}
	flags := map[string]*bool{
		"run-429": &f.runThrottled, "tail-full": &f.tailFull, "tail-suppress": &f.suppress, "tail-mute": &f.mute,
		"duplicates": &f.duplicates, "shift-rows": &f.shiftRows, "no-or": &f.noOR, "upstream-metrics": &f.upstreamMetrics,
	}
	for _, text := range switches {
		name, value, _ := strings.Cut(text, "=")
		one, fails := failures[name]
		switch {
		case fails:
			one.match = strings.ToLower(value)
			f.failures = append(f.failures, one)
		case durations[name] != nil:
			if *durations[name], err = time.ParseDuration(value); err != nil {
				return f, fmt.Errorf("the fault %s needs a duration, as in %[1]s=30s", name)
			}
		case flags[name] != nil:
			*flags[name] = true
		case name == "token":
			f.token = value
		case name == "launch" && (value == "lose-request" || value == "lose-reply" || value == "commit-late"):
			f.launch = value
		default:
			return f, fmt.Errorf("unknown fault %q; the faults are:\n%s", text, FaultHelp)
		}
	}
	return f, nil
}

// SetFaults replaces the switches that are on; FaultHelp lists them.
func (s *Sandbox) SetFaults(switches ...string) error {
	f, err := parseFaults(switches)
	if err == nil {
		defer s.enter()()
		if s.faults = f; f.mute {
			for t := range s.tails {
				t.muted = true
			}
		}
	}
	return err
}
