package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"headroom/data"
	"headroom/ui/internal/text"
)

// A failure leaves the board blind; a warning costs one feature.
const (
	passed  = "ok"
	warning = "warning"
	failed  = "failed"
)

type finding struct {
	Check  string  `json:"check"`
	Status string  `json:"status"`
	Detail string  `json:"detail"`
	Remedy *string `json:"remedy"`
}

func found(check, detail string, err error, otherwise string) finding {
	if err != nil {
		return finding{check, otherwise, err.Error(), orNull(data.Remedy(err))}
	}
	return finding{check, passed, detail, nil}
}

// roles are the least that Headroom needs, with the permissions that it uses of each.
var roles = []struct {
	role, purpose, without string
	permissions            []string
}{
	{"workflows.viewer", "see runs", failed, []string{"workflows.workflows.list", "workflows.workflows.get", "workflows.executions.list", "workflows.executions.get", "workflows.stepEntries.list"}},
	{"logging.viewer", "see jobs and logs", failed, []string{"logging.logEntries.list"}},
	{"run.viewer", "see enforced timeouts", warning, []string{"run.jobs.list", "run.jobs.get", "run.executions.list"}},
	{"monitoring.viewer", "see long trends and incidents", warning, []string{"monitoring.timeSeries.list", "monitoring.metricDescriptors.get", "monitoring.alertPolicies.list"}},
	{"storage.objectViewer", "see markers and locks", warning, []string{"storage.objects.get", "storage.objects.list"}},
	{"workflows.invoker", "retry and cancel", warning, []string{"workflows.executions.create", "workflows.executions.cancel"}},
	{"logging.logWriter", "share the journal", warning, []string{"logging.logEntries.create"}},
	{"run.developer", "override and cancel Cloud Run jobs", warning, []string{"run.jobs.update", "run.operations.get", "run.executions.cancel"}},
	{"storage.objectUser", "unblock and roll back", warning, []string{"storage.objects.create", "storage.objects.delete"}},
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check credentials, APIs, permissions and the policy; it changes nothing", Args: arguments(0, 0),
		Example: "  headroom doctor --project blueprint-prod\n  headroom doctor --demo",
		RunE: func(command *cobra.Command, _ []string) error {
			if len(a.from) > 0 {
				return usage(errors.New("doctor checks a project, so it takes no --from"))
			}
			findings := a.examine(command.Context())
			var err error
			if a.output == "table" {
				err = writeLines(a.stdout, findingLines(findings))
			} else {
				err = emit(a, findings, nil, func(f finding) finding { return f })
			}
			if err == nil && slices.ContainsFunc(findings, func(f finding) bool { return f.Status == failed }) {
				return exit{status: exitFailed}
			}
			return err
		},
	}
}

func findingLines(findings []finding) (lines []text.Line) {
	const statusWidth, checkWidth = 9, 28
	for _, f := range findings {
		lines = append(lines, text.Join(text.Plain.Of(f.Status).Fit(statusWidth), text.Plain.Of(f.Check).Fit(max(checkWidth, len(f.Check)+1)), text.Plain.Of(f.Detail)))
		if f.Remedy != nil {
			lines = append(lines, text.Join(text.Space(statusWidth), text.Plain.Of("→ "+*f.Remedy)))
		}
	}
	return lines
}

func (a *app) examine(ctx context.Context) []finding {
	s, err := a.settle()
	if err != nil {
		return []finding{{"settings and policy", failed, err.Error(), new("Correct it, then run `headroom policy check`")}}
	}
	findings := []finding{found("policy", text.Count(len(s.policy.Pipelines), "pipeline"), nil, "")}
	if s.project == "" {
		return append(findings, finding{"project", failed, "none is set", new("Run `gcloud config set project ID`, or pass --project; or look around with `headroom --demo`")})
	}
	findings = append(findings, found("project", s.project, nil, ""))
	c, err := a.dial(ctx, s, false)
	if err != nil {
		return append(findings, found("credentials", "", err, failed))
	}
	defer c.close()
	findings = append(findings, c.examineCredentials(ctx)...)
	if findings[len(findings)-1].Status == failed {
		return findings
	}
	checks := []func(context.Context) []finding{
		c.examineWorkflows, c.examineClaims, c.examineLogging,
		c.examineCloudRun, c.examineMonitoring, c.examinePermissions,
	}
	results := make([][]finding, len(checks))
	var group sync.WaitGroup
	for i, check := range checks {
		group.Go(func() { results[i] = check(ctx) })
	}
	group.Wait()
	return append(findings, slices.Concat(results...)...)
}

func (c *connection) examineCredentials(ctx context.Context) []finding {
	identity := c.client.Identity(ctx)
	if identity.Kind == "" {
		return []finding{found("credentials", "a sandbox needs none, and no quota project", nil, "")}
	}
	if err := c.client.CheckToken(ctx); err != nil {
		return []finding{found("credentials", "", err, failed)}
	}
	quota := found("quota project", cmp.Or(identity.QuotaProject, "the service account's own"), nil, "")
	if identity.QuotaProject == "" && identity.Kind == "authorized_user" && identity.Impersonated == "" {
		quota = finding{"quota project", warning, "none is set, so you share a quota with every gcloud user",
			new(fmt.Sprintf("Run `gcloud auth application-default set-quota-project %s`", c.project))}
	}
	who := strings.TrimSpace(identity.Kind + " " + identity.Account)
	if identity.Impersonated != "" {
		who += ", impersonating " + identity.Impersonated
	}
	return []finding{found("credentials", who, nil, ""), quota}
}

func (c *connection) examineWorkflows(ctx context.Context) (findings []finding) {
	var all []data.Workflow
	for _, location := range c.locations {
		workflows, err := c.client.Workflows(ctx, location)
		known := 0
		for _, workflow := range workflows {
			if _, ok := c.policy.Pipeline(workflow.Name); ok {
				known++
			}
		}
		f := found("workflows in "+location, fmt.Sprintf("%d, of which the policy names %d", len(workflows), known), err, failed)
		if err == nil && len(workflows) == 0 {
			f.Status, f.Remedy = failed, new(fmt.Sprintf("Find their location with `gcloud workflows list --project %s --location -`, and pass --location", c.project))
		}
		findings, all = append(findings, f), append(all, workflows...)
	}
	if len(all) == 0 {
		return findings
	}
	bucket := c.policy.Storage.Bucket
	var err error
	// A few workflows are enough to prove the API, and to learn the bucket.
	const tried = 5
	for i := 0; i < min(len(all), tried) && err == nil && (i == 0 || bucket == ""); i++ {
		query := data.ExecutionQuery{UnderWay: true, EndedSince: c.client.Now().Add(-c.policy.Refresh.Lateness)}
		err = c.client.Executions(ctx, all[i].WorkflowRef, query, func(page []data.Execution) {
			for _, e := range page {
				bucket = cmp.Or(bucket, data.Argument(e.Argument).Bucket(c.policy))
			}
		})
	}
	findings = append(findings, found("Executions API", "answers", err, failed))
	if bucket == "" {
		return append(findings, finding{"Cloud Storage", warning, "not checked: no recent run names a bucket", new("Set storage.bucket in a policy file, then run `headroom doctor --policy FILE`")})
	}
	return append(findings, found("Cloud Storage", "gs://"+bucket+" answers", c.checkBucket(ctx, bucket), warning))
}

// checkBucket reads an object that need not exist. A missing bucket is another kind of fault.
func (c *connection) checkBucket(ctx context.Context, bucket string) error {
	_, _, err := c.client.ReadObject(ctx, bucket, c.policy.Storage.Quarantine)
	if data.IsFault(err, data.NotFound) {
		return nil // only someone who may read is told that
	}
	return err
}

func (c *connection) examineClaims(ctx context.Context) []finding {
	bucket, _ := c.policy.Storage.ClaimsFolder()
	if bucket == "" {
		const detail = "off, so two machines could launch the same work at the same moment; storage.claims turns them on"
		return []finding{found("claims", detail, nil, "")}
	}
	return []finding{found("claims", "on, under "+c.policy.Storage.Claims, c.checkBucket(ctx, bucket), warning)}
}

func (c *connection) examineLogging(ctx context.Context) []finding {
	const mostPages = 5
	jobs, pages := 0, 0
	since := c.client.Now().Add(-cmp.Or(c.app.since, defaultWindow))
	err := c.client.Entries(ctx, data.LogQuery{Board: c.locations, Since: since}, func(batch data.LogBatch) bool {
		jobs, pages = jobs+len(slices.DeleteFunc(batch.Entries, func(e data.Entry) bool { return e.Job == nil })), pages+1
		return jobs == 0 && pages < mostPages
	})
	findings := []finding{found("Cloud Logging", "answers", err, failed)}
	if err == nil && jobs == 0 {
		return append(findings, finding{"bp_metric entries", warning, "none among the newest entries, so no job can be shown", new(fmt.Sprintf(
			"Look for them with `gcloud logging read 'jsonPayload.bp_metric:*' --project %s --limit 1`; the workflows' account needs roles/logging.logWriter", c.project))})
	} else if err == nil {
		findings = append(findings, found("bp_metric entries", "present", nil, ""))
	}
	return findings
}

func (c *connection) examineCloudRun(ctx context.Context) (findings []finding) {
	accounts := map[string]bool{}
	for _, location := range c.locations {
		jobs, err := c.client.CloudJobs(ctx, location)
		findings = append(findings, found("Cloud Run in "+location, text.Count(len(jobs), "job"), err, warning))
		for _, job := range jobs {
			accounts[job.ServiceAccount] = true
		}
	}
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		if account == "" {
			findings = append(findings, finding{
				Check: "actAs", Status: warning,
				Detail: "not checked for the jobs that run as the project's default service account",
			})
			continue
		}
		err := c.client.CheckActAs(ctx, account)
		findings = append(findings, found("actAs", "you can change jobs that run as "+account, err, warning))
	}
	return findings
}

func (c *connection) examineMonitoring(ctx context.Context) (findings []finding) {
	for _, metric := range c.client.CheckMetrics(ctx) {
		if metric.Err != nil && !data.IsFault(metric.Err, data.NotFound) {
			return []finding{found("Cloud Monitoring", "", metric.Err, warning)}
		}
		findings = append(findings, found("metric", metric.Type, metric.Err, warning))
	}
	return findings
}

func (c *connection) examinePermissions(ctx context.Context) (findings []finding) {
	var all []string
	for _, role := range roles {
		all = append(all, role.permissions...)
	}
	held, err := c.client.HeldPermissions(ctx, all)
	if err != nil {
		return []finding{found("permissions", "", fmt.Errorf("not checked; only this check is affected: %w", err), warning)}
	}
	for _, role := range roles {
		f := found("roles/"+role.role, "you can "+role.purpose, nil, "")
		if lacking := slices.DeleteFunc(slices.Clone(role.permissions), func(p string) bool { return slices.Contains(held, p) }); len(lacking) > 0 {
			f = finding{f.Check, role.without, fmt.Sprintf("to %s you lack %s on the project", role.purpose, strings.Join(lacking, ", ")), new(c.client.GrantCommand(role.role))}
		}
		findings = append(findings, f)
	}
	return findings
}
