package model

import (
	"slices"
	"weak"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/lru"
	"github.com/regraft/regraft/internal/redact"
	"github.com/regraft/regraft/internal/yamldoc"
)

// secrecy says how a value relates to passwords and to the values of a Secret.
type secrecy uint8

const (
	public secrecy = iota
	secretListItems
	secretListItem // a Secret that need not state its kind
	secretMetadata
	secretAnnotations // kubectl copies the whole Secret into an annotation
	password          // a scalar here is secret, and a mapping, such as a schema or a reference, is not
	secret
)

// below returns the secrecy of a key or an item, given the secrecy and the versions of its holder.
func (s secrecy) below(key string, holders ...*yamldoc.Node) secrecy {
	hasKind := func(kind string) bool {
		return slices.ContainsFunc(holders, func(holder *yamldoc.Node) bool { return holder.Text("kind") == kind })
	}
	switch {
	case s == secret, s == secretAnnotations && key != krm.MarkAnnotation, key == "secretGenerator":
		return secret
	case redact.NamesPassword(key), key == "value" && slices.ContainsFunc(holders, isNamedAsPassword):
		return password
	case s == secretListItems:
		return secretListItem
	case s == secretMetadata && key == "annotations":
		return secretAnnotations
	case key == "items" && hasKind("SecretList"):
		return secretListItems
	case key != "data" && key != "stringData" && key != "metadata", s != secretListItem && !hasKind("Secret"):
		return public
	case key == "metadata":
		return secretMetadata
	}
	return secret
}

// isNamedAsPassword reports whether a mapping, such as a container's variable, has the name of a password.
func isNamedAsPassword(holder *yamldoc.Node) bool { return redact.NamesPassword(holder.Text("name")) }

// IsSetToPassword reports whether a setter with the name of a password fills the entry, which may be nil.
func IsSetToPassword(entry *yamldoc.Entry) bool {
	return entry.Tail() != "" && slices.ContainsFunc(SettersOf(entry), redact.NamesPassword)
}

// holdsSecret reports whether a value of this secrecy has a secret scalar in it. With anchorsLeak,
// whatever is anchored or aliased counts as secret.
func (s secrecy) holdsSecret(value *yamldoc.Node, anchorsLeak bool) bool {
	if value == nil || value.IsEmpty() {
		return false
	}
	if anchorsLeak && isShared(value) {
		s = secret
	}
	if value.Kind == yamldoc.Scalar {
		// A string may hold a manifest, as a patch or a chart's values do.
		return s == secret || s == password && redact.MayBePassword(value.Value) || redact.MentionsSecret(value.Value)
	}
	return len(passwordArguments(value)) > 0 || slices.ContainsFunc(value.Entries(), func(entry *yamldoc.Entry) bool {
		return IsSetToPassword(entry) || s.below(entry.Key, value).holdsSecret(entry.Value, anchorsLeak)
	})
}

// passwordArguments returns the texts of a list's items that follow a flag such as --password.
func passwordArguments(list *yamldoc.Node) (texts map[string]bool) {
	previous := ""
	for _, item := range list.Items() {
		if redact.IsPasswordArgument(previous, item.Value.Value) {
			if texts == nil {
				texts = map[string]bool{}
			}
			texts[item.Value.Value] = true
		}
		previous = item.Value.Value
	}
	return texts
}

// isPasswordArgument reports whether the value is among the [passwordArguments] of any version of the place's list.
func (p *Place) isPasswordArgument(value *yamldoc.Node) bool {
	if p == nil || !p.IsItem || !value.Is(yamldoc.Scalar) {
		return false
	}
	return slices.ContainsFunc(p.Holders[:], func(list *yamldoc.Node) bool {
		key := weak.Make(list)
		texts, isKnown := listsWithPasswords.Get(key)
		if !isKnown {
			texts = passwordArguments(list)
			listsWithPasswords.Add(key, texts, 0)
		}
		return texts[value.Value]
	})
}

// listsWithPasswords spares a walk of the whole list for each of its changed items.
var listsWithPasswords = lru.New[weak.Pointer[yamldoc.Node], map[string]bool](64 << 10)

func isShared(value *yamldoc.Node) bool { return value.Anchor() != "" || value.Alias() != "" }

// AliasesSecret reports whether a document has both aliases and secrets. The text of an alias stands
// at its anchor, where nothing else says that the text is secret.
func AliasesSecret(root *yamldoc.Node) bool {
	if !root.HasAliases() {
		return false
	}
	key := weak.Make(root)
	holdsSecret, isKnown := documentsWithSecrets.Get(key)
	if !isKnown {
		holdsSecret = public.holdsSecret(root, false)
		documentsWithSecrets.Add(key, holdsSecret, 0)
	}
	return holdsSecret
}

// documentsWithSecrets spares a walk of the whole document for each of its changed anchors. It keeps no document alive.
var documentsWithSecrets = lru.New[weak.Pointer[yamldoc.Node], bool](64 << 10)

func (p *Place) secrecy(anchorsLeak bool) secrecy {
	switch {
	case p == nil:
		return public
	case anchorsLeak && slices.ContainsFunc(p.Holders[:], isShared):
		return secret
	}
	return p.Parent.secrecy(anchorsLeak).below(p.Key, p.Holders[:]...)
}

// HoldsSecret reports whether any of the values, which stand at the place, is or holds a secret:
//
//   - the data and the annotations of a Secret, also in a SecretList
//   - a kustomization's secretGenerator
//   - a string with the manifest of a Secret or a private key in it
//   - the value of a key or a variable that [redact.NamesPassword]
//   - an item of a list that [redact.IsPasswordArgument]
//   - a field below the place that [IsSetToPassword]; the caller has the place's own entry, and asks about that
//   - an anchored or aliased value, in a document that holds any of these
func (p *Place) HoldsSecret(values ...*yamldoc.Node) bool {
	roots := values
	for top := p; top != nil; top = top.Parent {
		roots = top.Holders[:]
	}
	holdsSecret := func(anchorsLeak bool) bool {
		own := p.secrecy(anchorsLeak)
		return slices.ContainsFunc(values, func(value *yamldoc.Node) bool { return own.holdsSecret(value, anchorsLeak) })
	}
	// AliasesSecret walks the whole document, so it comes last.
	return holdsSecret(false) || slices.ContainsFunc(values, p.isPasswordArgument) ||
		slices.ContainsFunc(roots, (*yamldoc.Node).HasAliases) && holdsSecret(true) && slices.ContainsFunc(roots, AliasesSecret)
}

// Describe returns a value for a report. Pass [Place.HoldsSecret] of all values that are shown together.
func Describe(value *yamldoc.Node, isSecret bool) regraft.Value {
	if value == nil {
		return regraft.Value{}
	}
	return regraft.Value{Text: value.String(), Present: true, Secret: isSecret}
}
