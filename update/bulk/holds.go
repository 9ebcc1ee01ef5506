package bulk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/selector/skew"
	"github.com/regraft/regraft/update"
)

// holdIfViolation turns an error of guardrails into a hold, and passes any other error on.
func holdIfViolation(err error, prefix string) (plannedAction, error) {
	if violation, ok := errors.AsType[*regraft.ViolationError](err); ok {
		return plannedAction{outcome: Held, reason: prefix + violation.Error(), cause: err}, nil
	}
	return plannedAction{}, err
}

func (r *run) checkGuardrails(ctx context.Context, content *regraft.Package) error {
	_, err := r.engine.Check(ctx, content, r.options...)
	return err
}

func overtakenHold(m *member) string {
	return fmt.Sprintf("its draft is no longer based on the latest revision, v%d; "+
		"apply makes it anew, but if it holds someone's edits, save those and delete it first", m.publishedNumber())
}

// kptfileMentions spares parsing the Kptfiles of a fleet for a field that few of them have.
func kptfileMentions(content *regraft.Package, word string) bool {
	file, _ := content.File(regraft.KptfileName)
	return krm.MayMention(file.Content, word)
}

func contractOf(content *regraft.Package) string {
	if !kptfileMentions(content, "contract") {
		return ""
	}
	kptfile, err := content.Kptfile()
	if err != nil {
		return ""
	}
	return skew.ContractOf(kptfile)
}

func contractHold(record *update.UpgradeRecord, content *regraft.Package) string {
	if contract := contractOf(content); contract != record.From.Contract {
		return fmt.Sprintf("its contract would change from %s to %s, which its whole group has to do together; upgrade the group as providers",
			cmp.Or(record.From.Contract, "none"), cmp.Or(contract, "none"))
	}
	return ""
}

// readinessHold names the first readiness gate whose condition is not met, or returns "".
func readinessHold(content *regraft.Package) (string, error) {
	if !kptfileMentions(content, "readinessGates") {
		return "", nil
	}
	kptfile, err := content.Kptfile()
	if err != nil {
		return "", err
	}
	for _, gate := range kptfile.ReadinessGates {
		at := slices.IndexFunc(kptfile.Conditions, func(c regraft.Condition) bool { return c.Type == gate })
		if at < 0 || kptfile.Conditions[at].Status != "True" {
			hold := fmt.Sprintf(`the readiness gate %s needs a condition with the status "True"`, gate)
			if at >= 0 && kptfile.Conditions[at].Message != "" {
				hold += ": " + kptfile.Conditions[at].Message
			}
			return hold, nil
		}
	}
	return "", nil
}
