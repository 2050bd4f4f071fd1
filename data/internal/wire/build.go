package wire

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/valyala/fastjson"

	"headroom/data"
	"headroom/data/definition"
)

const defaultBuildTimeout = time.Hour

var buildStates = map[string]data.ResourceState{
	"STATUS_UNKNOWN": data.ResourceQueued,
	"PENDING":        data.ResourceQueued,
	"QUEUED":         data.ResourceQueued,
	"WORKING":        data.ResourceRunning,
	"SUCCESS":        data.ResourceSucceeded,
	"FAILURE":        data.ResourceFailed,
	"INTERNAL_ERROR": data.ResourceFailed,
	"EXPIRED":        data.ResourceFailed,
	"TIMEOUT":        data.ResourceTimedOut,
	"CANCELLED":      data.ResourceCancelled,
}

// isUnnamedBuild recognises a build from before they had resource names.
func isUnnamedBuild(value *fastjson.Value) bool {
	return value.Exists("id") && value.Exists("status") && get(value, "projectId") != nil
}

func (d *Decoder) build(build *fastjson.Value, name resourceName) data.Resource {
	timeout, _ := d.seconds("timeout", build.Get("timeout"))
	status := cmp.Or(d.keyword(build.Get("status")), "STATUS_UNKNOWN")
	r := data.Resource{
		Provider:  definition.CloudBuild,
		Name:      string(word(build.Get("id"))),
		Location:  d.name([]byte(name.location)),
		Callee:    d.name(word(get(build, "buildTriggerId"))),
		Created:   d.timeAt(build, "createTime"),
		TaskLimit: data.TaskLimit{Timeout: cmp.Or(timeout, defaultBuildTimeout)},
		Progress: data.Progress{
			State:   buildStates[status],
			Started: d.timeAt(build, "startTime"),
			Stamps:  buildStamps(build),
		},
	}
	if len(name.ids) > 0 {
		r.Name = name.ids[0]
	}
	if r.State.Ended() {
		r.Ended = cmp.Or(d.timeAt(build, "finishTime"), r.Started, r.Created)
	}
	if r.State == data.ResourceFailed || r.State == data.ResourceTimedOut {
		detail := cmp.Or(text(get(build, "failureInfo", "detail")), text(get(build, "statusDetail")))
		r.Message = cmp.Or(detail, "The build ended with status "+status)
	}
	if r.State == 0 {
		d.fail("status", build.Get("status"), "the status of a build")
	}
	if r.Created.IsZero() {
		d.refuse(errors.New("a build without a createTime"))
	}
	return r
}

func buildStamps(build *fastjson.Value) string {
	values := slices.Concat(texts(build.Get("tags")), texts(build.Get("options", "env")))
	build.GetObject("substitutions").Visit(func(_ []byte, value *fastjson.Value) {
		values = append(values, text(value))
	})
	for _, step := range build.GetArray("steps") {
		values = slices.Concat(values, texts(step.Get("env")), texts(step.Get("args")))
	}
	return data.StampsIn(values...)
}
