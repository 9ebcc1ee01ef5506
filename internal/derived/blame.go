package derived

import (
	"regexp"

	"github.com/regraft/regraft"
)

// blame finds in a renderer's trace which step changed a field.
type blame map[regraft.Location][]regraft.Write

func newBlame(writes []regraft.Write) blame {
	byResource := blame{}
	for _, write := range writes {
		key := regraft.Location{File: write.File, Resource: write.Resource}
		byResource[key] = append(byResource[key], write)
	}
	return byResource
}

var itemName = regexp.MustCompile(`\[[^"\]]*\]`)

// of returns the last step that wrote there, and its input. A renderer may name the items of a list
// in another way, so failing that, the same field of any item will do.
func (b blame) of(at regraft.Location) (step, input string) {
	writes := b[regraft.Location{File: at.File, Resource: at.Resource}]
	exact := func(path regraft.FieldPath) regraft.FieldPath { return path }
	anyItem := func(path regraft.FieldPath) regraft.FieldPath {
		return regraft.FieldPath(itemName.ReplaceAllString(string(path), "[]"))
	}
	for _, spell := range []func(regraft.FieldPath) regraft.FieldPath{exact, anyItem} {
		wanted := spell(at.Path)
		for i := len(writes) - 1; i >= 0; i-- {
			if written := spell(writes[i].Path); written.Contains(wanted) || wanted.Contains(written) {
				return writes[i].Step, writes[i].Input
			}
		}
	}
	return "", ""
}
