package diff

import "github.com/regraft/regraft"

// FileChanges returns those of [Comparison.Changes] that are in no resource: modes, and the content of other files.
func (c *Comparison) FileChanges() (changes []regraft.Change) {
	for _, name := range c.Files {
		changes = append(changes, fileChanges(name, c.Before.File(name), c.After.File(name))...)
	}
	return changes
}
