package tasks_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/tasks"
)

// porchTasks returns every distinct task that a real Porch was recorded with, and ours in the 2022 form.
func porchTasks(tb testing.TB) [][]byte {
	tb.Helper()
	var all [][]byte
	for _, name := range []string{"porch-recorded.jsonl", "porch-2022.jsonl"} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			tb.Fatal(err)
		}
		all = append(all, bytes.Split(bytes.TrimSpace(data), []byte("\n"))...)
	}
	return all
}

func jsonValue(t *testing.T, data []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func decode(t *testing.T, text string) (task tasks.Task) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &task); err != nil {
		t.Fatal(err)
	}
	return task
}

func encode(t *testing.T, task tasks.Task) []byte {
	t.Helper()
	data, err := json.Marshal(task)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPorchTasksEncodeAsTheyWereRead(t *testing.T) {
	for _, data := range porchTasks(t) {
		if diff := cmp.Diff(jsonValue(t, data), jsonValue(t, encode(t, decode(t, string(data))))); diff != "" {
			t.Errorf("%s changed (-read +written):\n%s", data, diff)
		}
	}
}

func TestUnknownFieldsSurviveAChange(t *testing.T) {
	task := decode(t, `{"type":"clone","note":1,"clone":{"depth":2,"upstreamRef":{"type":"git","git":{"repo":"r","ref":"v1","directory":"","secretRef":{"name":"s"}}}}}`)
	task.Clone.Upstream = task.Clone.Upstream.At(regraft.Ref{Repo: "r", Directory: "/web", Version: "v2"})
	want := `{"type":"clone","note":1,"clone":{"depth":2,"upstreamRef":{"type":"git","git":{"repo":"r","ref":"v2","directory":"/web","secretRef":{"name":"s"}}}}}`
	if diff := cmp.Diff(jsonValue(t, []byte(want)), jsonValue(t, encode(t, task))); diff != "" {
		t.Error(diff)
	}
}

func TestPatchesKeepUnknownAndEmptyFields(t *testing.T) {
	for _, text := range []string{
		`{"type":"patch","patch":{}}`,
		`{"type":"patch","patch":{"patches":[{"file":"a","contents":"\u003c\n","patchType":"CreateFile","mode":"100755"}]},"regraft":{"version":1}}`,
		`{"patch":{"patches":[{"file":"a","note":1,"patchType":"DeleteFile"}]},"type":"patch"}`,
		`{"type":"patch","patch":{"patches":[{"file":"a","note":1,"patchType":"DeleteFile"}]}}`,
		`{"type":"patch","patch":{"patches":[{"file":"a","contents":"","patchType":"CreateFile"}]}}`,
		`{"type":"patch","patch":{},"regraft":{"version":2,"later":true}}`,
		`{"type":"patch","patch":{},"eval":{"image":"a"}}`,
	} {
		written := encode(t, decode(t, text))
		if diff := cmp.Diff(jsonValue(t, []byte(text)), jsonValue(t, written)); diff != "" || len(written) != len(text) {
			t.Errorf("%s was written as %s", text, written)
		}
	}
}

func TestUpstreamNamesTheRefItWasMadeFrom(t *testing.T) {
	for _, ref := range []regraft.Ref{
		{Repo: "https://example.com/b.git", Directory: "/web", Version: "web/v1"},
		{Repo: "oci://registry.example.com:5000/web"},
		{Repo: "oci://registry.example.com:5000/web", Version: "v1"},
		{Repo: "oci://registry.example.com/web", Version: "sha256:00ff"},
		{Repo: "oci://registry.example.com/all", Directory: "/web", Version: "v1"},
	} {
		if got, ok := tasks.NewClone(ref).Clone.Upstream.Ref(); !ok || got != ref {
			t.Errorf("got %#v, want %#v", got, ref)
		}
	}
}

func TestTasksHoldNoCredentials(t *testing.T) {
	if data := encode(t, tasks.NewUpdate(regraft.Ref{Repo: "https://me:hunter2@example.com/b.git"})); bytes.Contains(data, []byte("hunter2")) {
		t.Errorf("the password is in %s", data)
	}
}

func FuzzTaskJSON(f *testing.F) {
	for _, data := range porchTasks(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var task tasks.Task
		if json.Unmarshal(data, &task) != nil {
			return
		}
		if again := decode(t, string(encode(t, task))); !again.Equal(task) {
			t.Errorf("%s was written as %s, and then as %s", data, encode(t, task), encode(t, again))
		}
		_, _ = tasks.Base([]tasks.Task{task}, nil)
	})
}
