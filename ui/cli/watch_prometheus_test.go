package cli

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"headroom/testdata/fixture"
)

const (
	alertmanagerConfig = `
route: {receiver: test, group_by: ["..."], group_wait: 0s, group_interval: 1s}
receivers:
  - name: test
    webhook_configs: [{url: %q, send_resolved: true}]
`
	prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yaml]
alerting:
  alertmanagers: [{static_configs: [{targets: [%q]}]}]
scrape_configs:
  - {job_name: headroom, honor_labels: true, static_configs: [{targets: [%q]}]}
`
	// ruleCases has a job at exactly 95%, one that is acknowledged, and a watcher that goes blind and then dies.
	ruleCases = `
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'headroom_job_usage_ratio{job="at-95"}', values: 0.95 stale}
      - {series: 'headroom_job_unattended_usage_ratio{job="at-95"}', values: 0.95 stale}
      - {series: 'headroom_job_usage_ratio{job="acknowledged"}', values: 0.99 stale}
      - {series: 'headroom_job_unattended_usage_ratio{job="acknowledged"}', values: 0 stale}
      - {series: 'headroom_blind{project="demo-project"}', values: 0 1 stale}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: [{labels: '{alertname="HeadroomJobUsageWarning", job="at-95"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: [{labels: '{alertname="HeadroomBlind"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="HeadroomWatcherDead"}', value: 1}]
`
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(input)
	if printed, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, printed)
	}
}

func TestAJobAt95PercentPagesThroughPrometheus(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"prometheus", "promtool", "prometheus-alertmanager"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("skipped, since %s is not installed; .ci/run installs Debian's", program)
		}
	}
	w := newWatched(t)
	write := func(name, text string) string {
		fixture.Must(t, os.WriteFile(w.file(name), []byte(text), 0o600))
		return w.file(name)
	}
	rules := write("rules.yaml", headroom(t, "watch", "--print-rules", "prometheus", "--demo").stdout)
	promtool(t, "", "check", "rules", rules)
	promtool(t, "", "test", "rules", write("cases.yaml", ruleCases))

	// The training job of loft_002 passes 95% 25 s after the sandbox starts, and ends 78 minutes later.
	hook, _ := receiveJSON(t)
	watcher := w.watch(t, "--webhook", hook, "--write-metrics")
	receiver, received := receiveJSON(t)
	env := isolatedEnvironment(w.home)
	alertmanager := startDaemon(t, env, "prometheus-alertmanager",
		"--config.file="+write("alertmanager.yaml", fmt.Sprintf(alertmanagerConfig, receiver)),
		"--storage.path="+w.file("alertmanager"), "--web.listen-address=127.0.0.1:0", "--cluster.listen-address=")
	config := fmt.Sprintf(prometheusConfig, alertmanager.address(t), watcher.address(t))
	startDaemon(t, env, "prometheus", "--config.file="+write("prometheus.yaml", config),
		"--storage.tsdb.path="+w.file("prometheus"), "--web.listen-address=127.0.0.1:0",
		"--rules.alert.resend-delay=1s")

	alertOfTraining := func(name, status string) []string {
		return []string{"commonLabels.alertname=" + name, "commonLabels.job=training-job", "status=" + status}
	}
	received.await(t, alertOfTraining("HeadroomJobUsageWarning", "firing")...)
	received.await(t, "commonLabels.alertname=HeadroomRetrySpike", "status=firing")
	critical := alertOfTraining("HeadroomJobUsageCritical", "firing")
	fixture.Equal(t, "pages below 95%", len(received.matching(critical...)), 0)
	_, metrics := watcher.get(t, "/metrics")
	promtool(t, metrics, "check", "metrics")

	w.clock.Advance(time.Minute)
	summary := received.await(t, critical...).Get("commonAnnotations.summary").Str
	fixture.Equal(t, "summary", summary,
		"demo-project training-pipeline training-job: a job has used more than 95% of its timeout")
	w.clock.Advance(80 * time.Minute)
	received.await(t, alertOfTraining("HeadroomJobUsageCritical", "resolved")...)
}
