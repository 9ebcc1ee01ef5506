package regraft_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/testing/testenv"
)

// shownCommand is a shell command on a page of the manual, with the output that the page shows for it.
type shownCommand struct{ command, output string }

// shownCommands returns the commands in the console blocks of a page. A diff block is an edit that the
// reader makes, and becomes a command that applies the diff.
func shownCommands(pagePath string) (commands []shownCommand) {
	page := string(must(os.ReadFile(pagePath)))
	for _, block := range regexp.MustCompile("(?s)```(console|diff)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if block[1] == "diff" {
			commands = append(commands, shownCommand{command: "git apply <<'END'\n" + block[2] + "END"})
			continue
		}
		for _, entry := range regexp.MustCompile(`(?m)^\$ `).Split(block[2], -1)[1:] {
			command, output, _ := strings.Cut(entry, "\n")
			commands = append(commands, shownCommand{command, output})
		}
	}
	return commands
}

// matches reports whether the page shows output. On a line of its own, "..." stands for any lines,
// and elsewhere for any text within the line.
func (c shownCommand) matches(output string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(c.output) {
		if line == "...\n" {
			pattern.WriteString(`(.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`))
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(output)
}

// writeGitConfig returns the path of a git configuration with the name and email that the tutorial asks for.
// It trusts every repository, since "go build" runs git in a checkout that another user may own.
func writeGitConfig(t *testing.T) string {
	name := filepath.Join(t.TempDir(), "gitconfig")
	const config = "[user]\nname = Reader\nemail = reader@example.com\n[safe]\ndirectory = *\n"
	if err := os.WriteFile(name, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestTutorial(t *testing.T) {
	testenv.Program(t, "git")
	commands := shownCommands("docs/guides/tutorial.md")
	update := slices.Index(commands, shownCommands("README.md")[0])
	if update < 0 {
		t.Fatal("the README shows another update than the tutorial")
	}
	// The guide to inspecting shows the tutorial's package as it is before that update.
	inspection := append(shownCommands("docs/guides/inspect.md"), shownCommand{command: "git checkout -q ."})
	commands = slices.Insert(commands, update, inspection...)

	const separator = "\x1e"
	script := "set -e\n"
	for _, shown := range commands {
		script += fmt.Sprintf("%s\nprintf '%s'\n", shown.command, separator)
	}
	shell := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "-c", script)
	// In a git hook, variables such as GIT_DIR would turn the page's commands on this checkout.
	shell.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	shell.Env = append(shell.Env, "TMPDIR="+t.TempDir(), "GIT_CONFIG_GLOBAL="+writeGitConfig(t), "GIT_CONFIG_NOSYSTEM=1")
	transcript, err := shell.CombinedOutput()
	outputs := strings.Split(string(transcript), separator)
	finished := len(outputs) - 1
	for i, shown := range commands[:finished] {
		// Go names the modules that it downloads, which depends on the machine.
		if !shown.matches(outputs[i]) && !strings.HasPrefix(shown.command, "go ") {
			t.Errorf("$ %s\n%s\nThe page shows:\n%s", shown.command, outputs[i], shown.output)
		}
	}
	if finished < len(commands) {
		t.Fatalf("$ %s\n%s%v", commands[finished].command, outputs[finished], err)
	}
}
