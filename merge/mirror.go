package merge

import (
	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnimage"
	"github.com/regraft/regraft/internal/yamldoc"
)

// WithMirrors lets an image that local moved to a mirror take upstream's new tag there, with no conflict.
// Images that local has not moved stay where they are.
func WithMirrors(mirrors ...regraft.Mirror) Option {
	return func(o *options) { o.mirrors = mirrors }
}

// onMirrors returns the three strings with base's and upstream's images moved as local has moved them.
func (d *document) onMirrors(v nodes) (nodes, bool) {
	if len(d.options.mirrors) == 0 || !v.base.IsString() || !v.upstream.IsString() || !v.local.IsString() {
		return v, false
	}
	base, upstream, ok := fnimage.MoveLikeLocal(d.options.mirrors, v.base.Value, v.upstream.Value, v.local.Value)
	if !ok {
		return v, false
	}
	return nodes{v.base.WithString(base), v.upstream.WithString(upstream), v.local}, true
}

func (d *document) isMirrored(v nodes) bool {
	_, ok := d.onMirrors(v)
	return ok
}

// mirroredValue merges a string in which local moved an image to a mirror. A conflict is reported with the
// values as written, so that its id does not depend on the mirrors; upstream's side is then the mirrored one.
func (d *document) mirroredValue(p *place, v nodes) *yamldoc.Node {
	moved, _ := d.onMirrors(v)
	switch {
	case moved.upstream.Equal(v.local):
		return v.local
	case moved.base.Equal(v.local):
		d.reportChange(p, nodes{v.base, moved.upstream, v.local})
	case isMultiline(v):
		return d.mergeMultiline(p, moved)
	case d.decideConflict(p, regraft.BothChanged, v) == regraft.Local:
		return v.local
	}
	return v.local.WithString(moved.upstream.Value)
}
