package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"headroom/data"
	"headroom/ui/internal/text"
)

func (d doctor) workflows(ctx context.Context) (findings []Finding) {
	var all []data.Workflow
	for _, location := range d.Locations {
		workflows, err := d.cloud.Workflows(ctx, location)
		findings = append(findings, d.describeWorkflows(location, workflows).unless(err, failed))
		all = append(all, workflows...)
	}
	if len(all) == 0 {
		return findings
	}
	bucket, err := d.findBucket(ctx, all)
	return append(findings, pass("Executions API", "answers").unless(err, failed), d.storage(ctx, bucket))
}

func (d doctor) describeWorkflows(location string, workflows []data.Workflow) Finding {
	named := 0
	for _, workflow := range workflows {
		if _, known := d.Policy.Pipeline(workflow.Name); known {
			named++
		}
	}
	finding := pass("workflows in "+location, fmt.Sprintf("%d, of which the policy names %d", len(workflows), named))
	if len(workflows) > 0 {
		return finding
	}
	finding.Status = failed
	return finding.withRemedy(fmt.Sprintf(
		"Find their location with `gcloud workflows list --project %s --location -`, and pass --location", d.Project))
}

// findBucket lists the runs of a few workflows, which also proves the API.
func (d doctor) findBucket(ctx context.Context, workflows []data.Workflow) (string, error) {
	const mostTried = 5
	bucket := d.Policy.Storage.Bucket
	query := data.ExecutionQuery{UnderWay: true, EndedSince: d.cloud.Now().Add(-d.Policy.Refresh.Lateness)}
	for _, workflow := range workflows[:min(len(workflows), mostTried)] {
		err := d.cloud.Executions(ctx, workflow.WorkflowRef, query, func(page []data.Execution) {
			for _, e := range page {
				bucket = cmp.Or(bucket, data.Argument(e.Argument).Bucket(d.Policy))
			}
		})
		if err != nil || bucket != "" {
			return bucket, err
		}
	}
	return "", nil
}

func (d doctor) storage(ctx context.Context, bucket string) Finding {
	if bucket == "" {
		finding := Finding{Check: "Cloud Storage", Status: warning, Detail: "not checked: no recent run names a bucket"}
		return finding.withRemedy("Set storage.bucket in a policy file, then run `headroom doctor --policy FILE`")
	}
	return pass("Cloud Storage", "gs://"+bucket+" answers").unless(d.checkBucket(ctx, bucket), warning)
}

// checkBucket reads an object that need not exist. A missing bucket is another kind of fault.
func (d doctor) checkBucket(ctx context.Context, bucket string) error {
	_, _, err := d.cloud.ReadObject(ctx, bucket, d.Policy.Storage.Quarantine)
	if data.IsFault(err, data.NotFound) {
		return nil // only someone who may read is told that
	}
	return err
}

func (d doctor) claims(ctx context.Context) []Finding {
	bucket, _ := d.Policy.Storage.ClaimsFolder()
	if bucket == "" {
		const detail = "off, so two machines could launch the same work at the same moment; storage.claims turns them on"
		return []Finding{pass("claims", detail)}
	}
	return []Finding{pass("claims", "on, under "+d.Policy.Storage.Claims).unless(d.checkBucket(ctx, bucket), warning)}
}

func (d doctor) logging(ctx context.Context) []Finding {
	const mostPages = 5
	foundJob, pages := false, 0
	query := data.LogQuery{Board: d.Locations, Since: d.cloud.Now().Add(-d.Window)}
	err := d.cloud.Entries(ctx, query, func(batch data.LogBatch) bool {
		foundJob = slices.ContainsFunc(batch.Entries, func(e data.Entry) bool { return e.Job != nil })
		pages++
		return !foundJob && pages < mostPages
	})
	answers := pass("Cloud Logging", "answers").unless(err, failed)
	switch {
	case err != nil:
		return []Finding{answers}
	case foundJob:
		return []Finding{answers, pass("bp_metric entries", "present")}
	}
	none := Finding{Check: "bp_metric entries", Status: warning, Detail: "none among the newest entries, so no job can be shown"}
	return []Finding{answers, none.withRemedy(fmt.Sprintf(
		"Look for them with `gcloud logging read 'jsonPayload.bp_metric:*' --project %s --limit 1`; "+
			"the workflows' account needs roles/logging.logWriter", d.Project))}
}

func (d doctor) cloudRun(ctx context.Context) (findings []Finding) {
	accounts := map[string]bool{}
	for _, location := range d.Locations {
		jobs, err := d.cloud.CloudJobs(ctx, location)
		findings = append(findings, pass("Cloud Run in "+location, text.Count(len(jobs), "job")).unless(err, warning))
		for _, job := range jobs {
			accounts[job.ServiceAccount] = true
		}
	}
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		findings = append(findings, d.actAs(ctx, account))
	}
	return findings
}

func (d doctor) actAs(ctx context.Context, account string) Finding {
	if account == "" {
		const detail = "not checked for the jobs that run as the project's default service account"
		return Finding{Check: "actAs", Status: warning, Detail: detail}
	}
	return pass("actAs", "you can change jobs that run as "+account).unless(d.cloud.CheckActAs(ctx, account), warning)
}

func (d doctor) monitoring(ctx context.Context) (findings []Finding) {
	for _, metric := range d.cloud.CheckMetrics(ctx) {
		if metric.Err != nil && !data.IsFault(metric.Err, data.NotFound) {
			return []Finding{Finding{Check: "Cloud Monitoring"}.unless(metric.Err, warning)}
		}
		findings = append(findings, pass("metric", metric.Type).unless(metric.Err, warning))
	}
	return findings
}
