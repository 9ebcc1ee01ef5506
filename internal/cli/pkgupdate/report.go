package pkgupdate

import (
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/cli/fnlimits"
	"github.com/regraft/regraft/internal/prose"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/merge"
	"github.com/regraft/regraft/update"
)

// packageReport is the output of the update and conflicts commands for one package.
type packageReport struct {
	Dir       string             `json:"dir"`
	Outcome   update.Outcome     `json:"outcome,omitempty"`
	Strategy  string             `json:"strategy,omitempty"`
	From      regraft.Lock       `json:"from,omitzero"`
	To        regraft.Lock       `json:"to,omitzero"`
	Changes   []regraft.Change   `json:"changes,omitempty"`
	Conflicts []regraft.Conflict `json:"conflicts,omitempty"`
	Earlier   []regraft.Conflict `json:"earlierConflicts,omitempty"`
	Findings  []regraft.Finding  `json:"findings,omitempty"`
	Warnings  []string           `json:"warnings,omitempty"`
	Diff      string             `json:"diff,omitempty"`
	// CannotTell says why a package stayed though it may be out of date.
	CannotTell string `json:"cannotTell,omitempty"`
	// Similarity and Edits are adopt's.
	Similarity *float64         `json:"similarity,omitempty"`
	Edits      []regraft.Change `json:"edits,omitempty"`
	// OnlyInFrom and OnlyInTo are promote's.
	OnlyInFrom []regraft.Location `json:"onlyInFrom,omitempty"`
	OnlyInTo   []regraft.Location `json:"onlyInTo,omitempty"`

	Error      string              `json:"error,omitempty"`
	Violations []regraft.Violation `json:"violations,omitempty"`
}

const failedOutcome update.Outcome = "failed"

func (r *packageReport) setResult(res *update.Result) {
	r.Outcome, r.Strategy, r.From, r.To = res.Outcome(), res.Strategy, res.From, res.To
	r.Changes, r.Conflicts, r.Earlier = res.Changes, res.Conflicts, res.Earlier
	r.CannotTell = res.CannotTell
	r.Findings, r.Warnings = res.Findings, append(r.Warnings, res.Warnings...)
}

func (r *packageReport) fail(err error) {
	r.Outcome, r.Error = failedOutcome, redact.URL(err.Error()+hintFor(err))
	if refused, ok := errors.AsType[*merge.ConflictError](err); ok {
		r.Conflicts = refused.Conflicts
	}
	if refused, ok := errors.AsType[*regraft.ViolationError](err); ok {
		r.Violations = refused.Violations
	}
	if refused, ok := errors.AsType[*update.FindingError](err); ok {
		r.Findings = refused.Findings
	}
}

// hintFor returns the flags or the command that help with an error of the library.
func hintFor(err error) string {
	switch {
	case errors.Is(err, update.ErrNoBase):
		return "\n  see \"pkgupdate adopt --help\", and the flag --base"
	case errors.Is(err, regraft.ErrFunctionUnavailable):
		return "\n  see the flags --container-runtime, --allow-exec and --no-render" + skipHint(err)
	case fnlimits.FlagFor(err) != "":
		return "\n  see the flag " + fnlimits.FlagFor(err) + skipHint(err)
	}
	return ""
}

type jsonOutput struct {
	Packages []packageReport `json:"packages"`
	// Conflicts lists the conflicts of all packages.
	Conflicts []conflictInDir `json:"conflicts"`
	Error     string          `json:"error,omitempty"`
}

type conflictInDir struct {
	Dir string `json:"dir"`
	regraft.Conflict
}

// reportSetupError still prints a JSON object, if asked to, when the command fails before it loads a package.
func reportSetupError(w io.Writer, asJSON bool, err error) error {
	if !asJSON {
		return err
	}
	return errors.Join(err, writeJSON(w, jsonOutput{Packages: []packageReport{}, Conflicts: []conflictInDir{}, Error: redact.URL(err.Error())}))
}

// printReports prints failures to standard error, and returns a failing status if there are any.
func printReports(cmd *cobra.Command, asJSON bool, reports []packageReport, printText func(io.Writer, packageReport)) (err error) {
	out := newScreen(cmd.OutOrStdout())
	output := jsonOutput{Packages: reports, Conflicts: []conflictInDir{}}
	for i, report := range reports {
		reports[i].From.Repo, reports[i].To.Repo = redact.URL(report.From.Repo), redact.URL(report.To.Repo)
		for _, conflict := range report.Conflicts {
			output.Conflicts = append(output.Conflicts, conflictInDir{report.Dir, conflict})
		}
		if !asJSON && report.Error == "" {
			printText(out, report)
		}
	}
	if asJSON {
		err = writeJSON(out, output)
	}
	err = errors.Join(err, out.Flush())
	for _, report := range reports {
		if report.Error != "" {
			printLines(cmd.ErrOrStderr(), "error: "+prose.OneLine(report.Dir)+": "+strings.TrimPrefix(report.Error, report.Dir+": ")+"\n")
			err = cmp.Or[error](err, failed)
		}
	}
	return err
}

func (u *updateCommand) printReport(w io.Writer, report packageReport) {
	switch verb := map[bool]string{false: "updated", true: "would be updated"}[u.dryRun]; {
	case report.Outcome == update.Unchanged && report.From.IsZero():
		printf(w, "%s: nothing more to do\n", report.Dir)
	case report.CannotTell != "":
		printf(w, "%s: stays on %s; cannot tell whether a release is newer: %s\n", report.Dir, describeLock(report.From), report.CannotTell)
	case report.Outcome == update.Unchanged && len(report.Warnings) > 0:
		printf(w, "%s: stays on %s\n", report.Dir, describeLock(report.From))
	case report.Outcome == update.Updated && report.From == report.To && len(report.Changes) == 0:
		printf(w, "%s: %s, and stays on %s\n", report.Dir, verb, describeLock(report.From))
	case report.Outcome == update.Unchanged:
		printf(w, "%s: up to date with %s\n", report.Dir, describeLock(report.From))
	case report.From == report.To:
		printf(w, "%s: %s within %s: %s, %s\n", report.Dir, verb, describeLock(report.To),
			plural(len(report.Changes), "change"), plural(len(report.Conflicts), "conflict"))
	case report.From.IsZero():
		printf(w, "%s: %s to %s\n", report.Dir, verb, describeLock(report.To))
	default:
		printf(w, "%s: %s from %s to %s: %s, %s\n", report.Dir, verb, shortVersion(report.From, report.To), shortVersion(report.To, report.From),
			plural(len(report.Changes), "change"), plural(len(report.Conflicts), "conflict"))
	}
	if !u.valuesOnly {
		printIndented(w, (&update.Result{Changes: report.Changes}).Summary())
	}
	for _, conflict := range slices.Concat(report.Conflicts, report.Earlier) {
		printConflict(w, report.Dir, conflict)
		switch {
		case conflict.Settled:
		case u.dryRun:
			printf(w, "    to take upstream's, after the update: %s\n", takeUpstreamCommand(report.Dir, conflict))
		default:
			printf(w, "    to take upstream's: %s\n", takeUpstreamCommand(report.Dir, conflict))
		}
	}
	printNotes(w, report.Dir, report.Warnings, report.Findings)
	printDiff(w, report.Diff)
}

// shortVersion returns the shortest name that distinguishes lock from other.
func shortVersion(lock, other regraft.Lock) string {
	switch {
	case !lock.SamePackage(other.Ref):
		return lock.String()
	case lock.Version == other.Version:
		return lock.Version + " at " + shortCommit(lock)
	case path.Dir(lock.Version) == lock.Dir():
		return path.Base(lock.Version)
	}
	return lock.Version
}
