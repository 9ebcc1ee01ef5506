package tasks_test

import (
	"errors"
	"testing"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

type list = []tasks.Task

func web(version string) regraft.Ref {
	return regraft.Ref{Repo: "https://example.com/blueprints.git", Directory: "/web", Version: version}
}

func clone(version string) tasks.Task  { return tasks.NewClone(web(version)) }
func update(version string) tasks.Task { return tasks.NewUpdate(web(version)) }
func eval(image string) tasks.Task     { return tasks.NewEval(image, nil) }

func edit(source string) tasks.Task {
	return tasks.Task{Type: tasks.TypeEdit, Edit: &tasks.Edit{Source: tasks.NameRef{Name: source}}}
}

func pinned(task tasks.Task, version string) tasks.Task {
	task.Pin = &tasks.Pin{Version: tasks.PinVersion, Upstream: web(version).String(), Lock: regraft.Lock{Ref: web(version), Commit: "commit-" + version}}
	return task
}

var initTask = tasks.Task{Type: tasks.TypeInit, Init: &tasks.Init{}}

func checkFault(t *testing.T, err error, reason tasks.Reason, index int) {
	t.Helper()
	var fault *tasks.Error
	if reason == "" && err != nil || reason != "" && (!errors.As(err, &fault) || fault.Reason != reason || fault.Index != index) {
		t.Errorf("got %v (%#v), want the reason %q at task %d", err, fault, reason, index)
	}
}

func TestValidate(t *testing.T) {
	for name, test := range map[string]struct {
		list   list
		reason tasks.Reason
		index  int
	}{
		"a whole history":        {list: list{clone("v1"), eval("f"), tasks.NewPatch(nil, nil), update("v2"), {Type: tasks.TypeRender}}},
		"an unknown type":        {list: list{initTask, decode(t, `{"type":"x","x":{}}`)}},
		"empty":                  {nil, tasks.ReasonNoOrigin, 0},
		"origin not first":       {list{eval("f"), clone("v1")}, tasks.ReasonNoOrigin, 0},
		"two origins":            {list{clone("v1"), eval("f"), clone("v2")}, tasks.ReasonSecondOrigin, 2},
		"update of an init":      {list{initTask, update("v2")}, tasks.ReasonNoUpstream, 1},
		"no type":                {list{initTask, {}}, tasks.ReasonBadBody, 1},
		"no body":                {list{{Type: tasks.TypeClone}}, tasks.ReasonBadBody, 0},
		"another type's body":    {list{initTask, decode(t, `{"type":"eval","eval":{"image":"f"},"patch":{}}`)}, tasks.ReasonBadBody, 1},
		"no upstream":            {list{decode(t, `{"type":"clone","clone":{}}`)}, tasks.ReasonBadBody, 0},
		"two upstreams":          {list{decode(t, `{"type":"clone","clone":{"upstreamRef":{"git":{"repo":"r"},"upstreamRef":{"name":"n"}}}}`)}, tasks.ReasonBadBody, 0},
		"wrong upstream type":    {list{decode(t, `{"type":"clone","clone":{"upstreamRef":{"type":"oci","git":{"repo":"r"}}}}`)}, tasks.ReasonBadBody, 0},
		"edit without a source":  {list{edit("")}, tasks.ReasonBadBody, 0},
		"half an upgrade":        {list{decode(t, `{"type":"upgrade","upgrade":{"newUpstreamRef":{"name":"n"}}}`)}, tasks.ReasonBadBody, 0},
		"eval without an image":  {list{initTask, eval("")}, tasks.ReasonBadBody, 1},
		"eval outside":           {list{initTask, decode(t, `{"type":"eval","eval":{"image":"f","subpackage":"../x"}}`)}, tasks.ReasonBadBody, 1},
		"patch outside":          {list{initTask, decode(t, `{"type":"patch","patch":{"patches":[{"file":"../x","patchType":"CreateFile"}]}}`)}, tasks.ReasonBadBody, 1},
		"unknown type of change": {list{initTask, decode(t, `{"type":"patch","patch":{"patches":[{"file":"x","patchType":"Move"}]}}`)}, tasks.ReasonBadBody, 1},
	} {
		t.Run(name, func(t *testing.T) { checkFault(t, tasks.Validate(test.list), test.reason, test.index) })
	}
}

func TestClassify(t *testing.T) {
	v1, v2, a, b := clone("v1"), clone("v2"), eval("a"), eval("b")
	withStrategy := clone("v1")
	withStrategy.Clone.Strategy = "fast-forward"
	for name, test := range map[string]struct {
		stored, requested list
		forbid            []tasks.Transition
		want              tasks.Transition
		reason            tasks.Reason
		index             int
	}{
		"the same":                {stored: list{v1, a}, requested: list{v1, a}, want: tasks.Unchanged},
		"pins differ":             {stored: list{pinned(v1, "v1"), a}, requested: list{v1, pinned(a, "v9")}, want: tasks.Unchanged},
		"a server's empty fields": {stored: list{v1, a}, requested: list{v1, decode(t, `{"type":"eval","eval":{"image":"a","config":null,"match":{}}}`)}, want: tasks.Unchanged},
		"a new package":           {requested: list{v1, a}, want: tasks.Append},
		"appended":                {stored: list{v1}, requested: list{v1, a, b}, want: tasks.Append},
		"appended after a merge":  {stored: list{v1, update("v2")}, requested: list{v1, update("v2"), a}, want: tasks.Append},
		"merge":                   {stored: list{v1, a}, requested: list{v1, a, update("v2")}, want: tasks.Merge},
		"a task, then a merge":    {stored: list{v1}, requested: list{v1, a, update("v2")}, want: tasks.Merge},
		"a second merge":          {stored: list{v1, update("v2")}, requested: list{v1, update("v2"), update("v3")}, want: tasks.Merge},
		"replay":                  {stored: list{v1, a}, requested: list{v2, a}, want: tasks.Replay},
		"replay with a stale pin": {stored: list{pinned(v1, "v1")}, requested: list{pinned(v2, "v1")}, want: tasks.Replay},
		"the other is forbidden":  {stored: list{v1}, requested: list{v2}, forbid: []tasks.Transition{tasks.Merge}, want: tasks.Replay},

		"replay forbidden":     {stored: list{v1}, requested: list{v2}, forbid: []tasks.Transition{tasks.Replay}, reason: tasks.ReasonForbidden},
		"merge forbidden":      {stored: list{v1}, requested: list{v1, a, update("v2")}, forbid: []tasks.Transition{tasks.Merge}, reason: tasks.ReasonForbidden, index: 2},
		"replay after a merge": {stored: list{v1, update("v2")}, requested: list{v2, update("v2")}, reason: tasks.ReasonReplayAfterMerge},
		"both at once":         {stored: list{v1, a}, requested: list{v2, a, update("v3")}, reason: tasks.ReasonMixed, index: 2},
		"two merges at once":   {stored: list{v1}, requested: list{v1, update("v2"), update("v3")}, reason: tasks.ReasonUpdateNotLast, index: 1},
		"a merge, then a task": {stored: list{v1}, requested: list{v1, update("v2"), a}, reason: tasks.ReasonUpdateNotLast, index: 1},
		"removed":              {stored: list{v1, a, b}, requested: list{v1, b}, reason: tasks.ReasonRemoved, index: 1},
		"all removed":          {stored: list{v1}, reason: tasks.ReasonRemoved},
		"reordered":            {stored: list{v1, a, b}, requested: list{v1, b, a}, reason: tasks.ReasonReordered, index: 1},
		"inserted":             {stored: list{v1, a}, requested: list{v1, b, a}, reason: tasks.ReasonReordered, index: 1},
		"rewritten":            {stored: list{v1, a}, requested: list{v1, b}, reason: tasks.ReasonRewritten, index: 1},
		"rewritten in replay":  {stored: list{v1, a}, requested: list{v2, b}, reason: tasks.ReasonRewritten, index: 1},
		"an update rewritten":  {stored: list{v1, update("v2")}, requested: list{v1, update("v3")}, reason: tasks.ReasonRewritten, index: 1},
		"an empty input added": {stored: list{v1, a}, requested: list{v1, tasks.NewEval("a", map[string]string{"k": ""})}, reason: tasks.ReasonRewritten, index: 1},
		"the clone's strategy": {stored: list{v1}, requested: list{withStrategy}, reason: tasks.ReasonRewritten},
		"another origin":       {stored: list{initTask}, requested: list{v1}, reason: tasks.ReasonRewritten},
		"a clone appended":     {stored: list{v1}, requested: list{v1, v2}, reason: tasks.ReasonSecondOrigin, index: 1},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := tasks.Classify(test.stored, test.requested, test.forbid...)
			checkFault(t, err, test.reason, test.index)
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestBase(t *testing.T) {
	upgrade := decode(t, `{"type":"upgrade","upgrade":{"oldUpstreamRef":{"name":"b.web.v1"},"newUpstreamRef":{"name":"b.web.v2"},"localPackageRevisionRef":{"name":"d.web.1"}}}`)
	revisions := map[string]list{"merged": {clone("v1"), update("v2")}, "copy": {edit("merged")}, "loop": {edit("loop")}, "fresh": {initTask}}
	tasksOf := func(name string) (list, error) {
		if found, ok := revisions[name]; ok {
			return found, nil
		}
		return nil, regraft.ErrNotFound
	}
	for name, test := range map[string]struct {
		list             list
		upstream, commit string
		reason           tasks.Reason
	}{
		"the clone":           {list: list{pinned(clone("v1"), "v1"), eval("f")}, upstream: web("v1").String(), commit: "commit-v1"},
		"a stale pin":         {list: list{pinned(clone("v2"), "v1")}, upstream: web("v2").String()},
		"the last update":     {list: list{clone("v1"), update("v2"), pinned(update("v3"), "v3"), eval("f")}, upstream: web("v3").String(), commit: "commit-v3"},
		"an upgrade":          {list: list{upgrade}, upstream: "b.web.v2"},
		"through two edits":   {list: list{edit("copy")}, upstream: web("v2").String()},
		"an edit, then merge": {list: list{edit("gone"), update("v5")}, upstream: web("v5").String()},
		"an init":             {list: list{edit("fresh")}, reason: tasks.ReasonNoUpstream},
		"a cycle":             {list: list{edit("loop")}, reason: tasks.ReasonFailed},
		"a missing source":    {list: list{edit("gone")}, reason: tasks.ReasonFailed},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := tasks.Base(test.list, tasksOf)
			checkFault(t, err, test.reason, 0)
			if got.Upstream.String() != test.upstream || got.Lock.Commit != test.commit {
				t.Errorf("got %s at %q, want %s at %q", got.Upstream, got.Lock.Commit, test.upstream, test.commit)
			}
		})
	}
	if _, err := tasks.Base(list{edit("gone")}, tasksOf); !errors.Is(err, regraft.ErrNotFound) {
		t.Errorf("the lookup's error is not in %v", err)
	}
}
