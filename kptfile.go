package regraft

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/regraft/regraft/internal/yamlfault"
)

// KptfileName is the name of the file that makes a directory a package.
const KptfileName = "Kptfile"

// Kptfile holds the fields of a Kptfile that regraft reads.
type Kptfile struct {
	Name        string
	Labels      map[string]string
	Annotations map[string]string
	// Upstream is what the package follows, and Lock what it was last taken from. Either may be zero.
	Upstream Ref
	Lock     Lock
	// UpdateStrategy is kpt's name for the strategy to use, or empty.
	UpdateStrategy string
	Pipeline       Pipeline
	// ReadinessGates are the types of the conditions that must be "True" before publishing.
	ReadinessGates []string
	Conditions     []Condition
}

// Condition is an entry of a Kptfile's status.
type Condition struct {
	Type    string `yaml:"type" json:"type"`
	Status  string `yaml:"status" json:"status"`
	Reason  string `yaml:"reason,omitempty" json:"reason,omitempty"`
	Message string `yaml:"message,omitempty" json:"message,omitempty"`
}

// Kptfile reads the Kptfile at the package's root. It fails with [ErrNoKptfile] if there is none,
// and with [ErrOldKptfile] if it predates kpt.dev/v1.
func (p *Package) Kptfile() (*Kptfile, error) {
	file, ok := p.File(KptfileName)
	if !ok || file.Mode == Symlink {
		return nil, fmt.Errorf("%w: name the directory that holds the package's Kptfile, or adopt this one", ErrNoKptfile)
	}
	parsed := cmp.Or(p.kptfile, new(parsedKptfile))
	parsed.once.Do(func() { parsed.doc, parsed.line, parsed.err = decodeKptfile(file.Content) })
	if parsed.err != nil {
		return nil, &FileError{Path: KptfileName, Line: parsed.line, Err: parsed.err}
	}
	return parsed.doc.kptfile(), nil
}

type kptfileUpstream struct {
	Git            struct{ Repo, Directory, Ref, Commit string }
	UpdateStrategy string `yaml:"updateStrategy"`
}

func (u kptfileUpstream) ref() Ref {
	return Ref{Repo: u.Git.Repo, Directory: u.Git.Directory, Version: u.Git.Ref}
}

type kptfileDocument struct {
	APIVersion string `yaml:"apiVersion"`
	Metadata   struct {
		Name                string
		Labels, Annotations textMap
	}
	Upstream     kptfileUpstream
	UpstreamLock kptfileUpstream `yaml:"upstreamLock"`
	Info         struct {
		ReadinessGates []struct {
			ConditionType string `yaml:"conditionType"`
		} `yaml:"readinessGates"`
	}
	Pipeline Pipeline
	Status   struct{ Conditions []Condition }
}

// textMap decodes in linear time. go-yaml compares each key of a mapping with every other, and a Kptfile
// has an annotation for each open conflict.
type textMap map[string]string

func (m *textMap) UnmarshalYAML(node *yaml.Node) error {
	isSeen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		isSeen[node.Content[i].Value] = true
	}
	if node.Kind != yaml.MappingNode || len(isSeen) == 0 || 2*len(isSeen) < len(node.Content) || isSeen["<<"] {
		return node.Decode((*map[string]string)(m))
	}
	for pairs := range slices.Chunk(node.Content, 64) {
		if err := (&yaml.Node{Kind: yaml.MappingNode, Content: pairs}).Decode((*map[string]string)(m)); err != nil {
			return err
		}
	}
	return nil
}

// parsedKptfile is a Kptfile's fields, or else its fault and the line of that.
type parsedKptfile struct {
	once sync.Once
	doc  *kptfileDocument
	line int
	err  error
}

func decodeKptfile(content string) (doc *kptfileDocument, line int, err error) {
	root, line, err := parseSingleDocument(content)
	if err != nil {
		return nil, line, err
	}
	doc = new(kptfileDocument)
	err = root.Decode(doc)
	if strings.HasPrefix(doc.APIVersion, "kpt.dev/v1alpha") {
		return doc, 0, fmt.Errorf("%w: it is of version %s; to migrate, set apiVersion to kpt.dev/v1, move upstream.git.commit "+
			"to upstreamLock, rename packageMetadata to info, and turn openAPI setters and functions into a pipeline",
			ErrOldKptfile, doc.APIVersion)
	}
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		line, err = yamlfault.Mismatch(mismatch.Errors[0])
	}
	return doc, line, err
}

// parseSingleDocument skips empty documents.
func parseSingleDocument(content string) (root *yaml.Node, line int, err error) {
	for decoder := yamlfault.NewDecoder(content); ; {
		switch next, err := decoder.Next(); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, 0, yamlfault.ErrEmpty
		case errors.Is(err, io.EOF):
			return root, 0, nil
		case errors.Is(err, ErrTooLarge):
			return nil, 0, err
		case err != nil:
			line, err := yamlfault.Syntax(content, err)
			return nil, line, err
		case next.Content[0].Tag == "!!null":
		case root != nil:
			return nil, next.Content[0].Line, yamlfault.ErrSecondDocument
		default:
			root = next
		}
	}
}

// kptfile returns a copy that the caller may change.
func (doc *kptfileDocument) kptfile() *Kptfile {
	kptfile := &Kptfile{
		Name:           doc.Metadata.Name,
		Labels:         maps.Clone(doc.Metadata.Labels),
		Annotations:    maps.Clone(doc.Metadata.Annotations),
		Upstream:       doc.Upstream.ref(),
		Lock:           Lock{Ref: doc.UpstreamLock.ref(), Commit: doc.UpstreamLock.Git.Commit},
		UpdateStrategy: doc.Upstream.UpdateStrategy,
		Pipeline:       Pipeline{Mutators: cloneFunctions(doc.Pipeline.Mutators), Validators: cloneFunctions(doc.Pipeline.Validators)},
		Conditions:     slices.Clone(doc.Status.Conditions),
	}
	for _, gate := range doc.Info.ReadinessGates {
		kptfile.ReadinessGates = append(kptfile.ReadinessGates, gate.ConditionType)
	}
	return kptfile
}
