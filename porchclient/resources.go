package porchclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/porchapi"
	"github.com/regraft/regraft/internal/yamldoc"
)

// Resources holds the files of a revision.
type Resources struct {
	// Name and Token are the revision's.
	Name, Token string
	// Content has only regular files. Porch serves each byte that is not UTF-8 as U+FFFD.
	Content *regraft.Package

	// envelope is the object as it was read, without its files, so that unknown fields survive.
	envelope json.RawMessage
}

// ReadResources returns the files of the named revision.
func (c *Client) ReadResources(ctx context.Context, name string) (*Resources, error) {
	var reply json.RawMessage
	if err := c.get(ctx, resources, name, &reply); err != nil {
		return nil, err
	}
	return decodeResources(reply)
}

// WriteResources replaces all files of a Draft with res.Content, unless the draft has changed since
// res.Token. It returns what Porch stored, which is rendered and reformatted.
//
// A file that Porch would corrupt is refused with [errors.ErrUnsupported]: a symlink, a binary
// file, or one with U+FFFD in it, which is how a binary file comes back from Porch.
func (c *Client) WriteResources(ctx context.Context, res *Resources) (*Resources, error) {
	return c.writeResources(ctx, res, func(stored *regraft.Package) bool { return equalIgnoringLayout(stored, res.Content) })
}

// equalIgnoringLayout reports whether two packages differ only in the layout of their YAML and JSON.
func equalIgnoringLayout(stored, sent *regraft.Package) bool {
	for path, file := range sent.All() {
		other, ok := stored.File(path)
		a, b := parseResources(path, file), parseResources(path, other)
		if !ok || file.Content != other.Content && (a == nil || b == nil ||
			!slices.EqualFunc(a.Docs, b.Docs, func(a, b *yamldoc.Doc) bool { return a.Root.Equal(b.Root) })) {
			return false
		}
	}
	return stored.Len() == sent.Len()
}

// writeResources calls isOurWrite after a lost reply, to learn whether the stored content is from this write.
func (c *Client) writeResources(ctx context.Context, res *Resources, isOurWrite func(*regraft.Package) bool) (*Resources, error) {
	if res.Name == "" || res.Token == "" {
		return nil, fmt.Errorf("%w: the resources have no name or token; read them first", ErrInvalid)
	}
	if err := checkStorable(res.Content); err != nil {
		return nil, fmt.Errorf("writing %s: %w", res.Name, err)
	}
	body, err := c.encodeResources(res)
	if err != nil {
		return nil, err
	}
	var found *Resources
	landed := func(ctx context.Context) (bool, error) {
		now, err := c.ReadResources(ctx, res.Name)
		if err == nil && now.Token != res.Token && isOurWrite(now.Content) {
			found = now
		}
		return found != nil, err
	}
	var reply json.RawMessage
	if err := c.do(ctx, request{method: http.MethodPut, collection: resources, name: res.Name, body: body, landed: landed}, &reply); err != nil {
		return nil, fmt.Errorf("writing %s: %w", res.Name, err)
	}
	if found != nil {
		return found, nil
	}
	return decodeResources(reply)
}

func checkStorable(content *regraft.Package) error {
	if _, err := content.Kptfile(); err != nil {
		return err
	}
	for name, file := range content.All() {
		var cause string
		switch {
		case file.Mode == regraft.Symlink:
			cause = "Porch keeps no symlink; replace it with the file"
		case !utf8.ValidString(file.Content):
			cause = "Porch's API carries only UTF-8 text; convert the file, or move it out of the package"
		case strings.Contains(file.Content, string(utf8.RuneError)):
			cause = "it holds U+FFFD, which is how Porch serves a binary file, and writing it back would corrupt that; " +
				"move the file out of the package, or work on the git repository"
		default:
			continue
		}
		return &regraft.FileError{Path: name, Err: fmt.Errorf("%w: %s", errors.ErrUnsupported, cause)}
	}
	return nil
}

func decodeResources(reply json.RawMessage) (*Resources, error) {
	var object porchapi.Resources
	var envelope map[string]any
	if err := errors.Join(json.Unmarshal(reply, &object), utiljson.Unmarshal(reply, &envelope)); err != nil {
		return nil, fmt.Errorf("the reply is not Porch's: %w", err)
	}
	content, err := regraft.FromMap(object.Spec.Files)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", object.Name, err)
	}
	unstructured.RemoveNestedField(envelope, "spec", "resources")
	res := &Resources{Name: object.Name, Token: object.ResourceVersion, Content: content}
	res.envelope, err = json.Marshal(envelope)
	return res, err
}

func (c *Client) encodeResources(res *Resources) ([]byte, error) {
	var object unstructured.Unstructured
	if res.envelope != nil {
		if err := utiljson.Unmarshal(res.envelope, &object.Object); err != nil {
			return nil, err
		}
	}
	object.SetAPIVersion(porchAPI)
	object.SetKind("PackageRevisionResources")
	object.SetNamespace(c.namespace)
	object.SetName(res.Name)
	object.SetResourceVersion(res.Token)
	if err := unstructured.SetNestedStringMap(object.Object, res.Content.Map(), "spec", "resources"); err != nil {
		return nil, err
	}
	return json.Marshal(object.Object)
}
