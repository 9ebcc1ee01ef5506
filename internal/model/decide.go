package model

import (
	"cmp"
	"fmt"

	"github.com/regraft/regraft"
)

// Decide returns the conflict with Kept and Settled set. Each set of decisions is asked in turn, by
// the conflict's ID and then by its Subject; then the policy, which may be nil. If none chooses a
// side, local stays and the conflict is open. The policy's error is returned as it is.
func Decide(
	conflict regraft.Conflict, policy func(regraft.Conflict) (regraft.Side, error), decisions ...map[string]regraft.Side,
) (regraft.Conflict, error) {
	conflict.Kept, conflict.Settled = regraft.Local, false
	var side regraft.Side
	for _, decided := range decisions {
		side = cmp.Or(side, decided[conflict.ID], decided[conflict.Subject])
	}
	var err error
	if side == "" && policy != nil {
		side, err = policy(conflict)
	}
	if err != nil || side == "" {
		return conflict, err
	}
	if side != regraft.Local && side != regraft.Upstream {
		return conflict, fmt.Errorf("the policy or a decision chose %q for %s; choose %q or %q",
			side, conflict.ID, regraft.Local, regraft.Upstream)
	}
	conflict.Kept, conflict.Settled = side, true
	return conflict, nil
}

// CheckSide returns an error unless the decision for a conflict names one of the two sides.
func CheckSide(id string, side regraft.Side) error {
	if side != regraft.Local && side != regraft.Upstream {
		return fmt.Errorf("the decision for %s is %q; choose %q or %q", id, side, regraft.Local, regraft.Upstream)
	}
	return nil
}
