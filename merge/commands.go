package merge

import (
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/model"
	"github.com/regraft/regraft/internal/yamldoc"
)

// commands are the lists of words whose first is a program.
var commands = []model.Pattern{"*command", "*entrypoint", "cmd"}

// areDifferentPrograms reports whether the sides changed a command so that a mix of their words would be a
// third command: both added one, each put its own program in front, or one side kept no word of the old one.
func areDifferentPrograms(v nodes) bool {
	if !bothChanged(v) {
		return false
	}
	old := v.base.Items()
	if len(old) == 0 {
		return !v.upstream.IsEmpty() && !v.local.IsEmpty()
	}
	wrappers := 0
	for _, side := range []*yamldoc.Node{v.upstream, v.local} {
		words, keepsWord := model.AlignItems(nil, nil, v.base, side), false
		for i, j := range words.Partner {
			keepsWord = keepsWord || j >= 0 && (old[i].Value.Equal(side.Entries()[j].Value) || words.IsNamed(i))
		}
		if !keepsWord && max(len(old), side.Len()) > 1 {
			return true
		}
		if words.Partner[0] > 0 && words.Source[0] < 0 {
			wrappers++
		}
	}
	return wrappers == 2 && startDifferently(v)
}

// areDifferentSubcommands reports whether both sides added arguments that start with their own subcommand or script.
func areDifferentSubcommands(v nodes) bool { return isNothing(v.base) && startDifferently(v) }

// startDifferently reports whether the sides' first words differ, and are neither flags nor assignments.
func startDifferently(v nodes) bool {
	if v.upstream.IsEmpty() || v.local.IsEmpty() || v.upstream.Entries()[0].Value.Equal(v.local.Entries()[0].Value) {
		return false
	}
	isBare := func(words *yamldoc.Node) bool {
		id := listkeys.Identify(words.Entries()[:1], listkeys.Rule{})[0]
		return id.Name == "" && id.Key == ""
	}
	return isBare(v.upstream) && isBare(v.local)
}
