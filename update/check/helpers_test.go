package check_test

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/update"
	"github.com/regraft/regraft/update/check"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type files map[string]string

const kptfile = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: shop\n"

func (f files) pkg() *regraft.Package {
	all := files{regraft.KptfileName: kptfile}
	maps.Copy(all, f)
	return must(regraft.FromMap(all))
}

// with replaces texts in one file, each of which must be there. With no texts, it removes the file.
func (f files) with(name string, oldAndNew ...string) files {
	edited := maps.Clone(f)
	for i := 0; i < len(oldAndNew); i += 2 {
		if !strings.Contains(edited[name], oldAndNew[i]) {
			panic(name + " lacks " + oldAndNew[i])
		}
		if oldAndNew[i] == "" {
			edited[name] += oldAndNew[i+1]
		} else {
			edited[name] = strings.ReplaceAll(edited[name], oldAndNew[i], oldAndNew[i+1])
		}
	}
	if len(oldAndNew) == 0 {
		delete(edited, name)
	}
	return edited
}

func resource(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, name, rest)
}

func deployment(name string) string {
	return resource("apps/v1", "Deployment", name, `spec:
  replicas: 1
  selector:
    matchLabels: {app: `+name+`}
  template:
    metadata:
      labels: {app: `+name+`, tier: front}
    spec:
      containers:
      - name: main
        image: example.com/server:1
        args: [--level=info, --listen=:8080]
        ports:
        - {name: http, containerPort: 8080}
        resources:
          limits: {memory: 128Mi}`)
}

var checker = must(check.New(check.Options{}))

func compare(before, after files) *update.CheckResult {
	return must(checker.Check(context.Background(), update.CheckRequest{Before: before.pkg(), After: after.pkg(), Fix: true}))
}

func summary(findings []regraft.Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(f.Check+" "+f.File+" "+string(f.Path)))
	}
	return strings.Join(lines, "; ")
}
