package yamlfault

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"
)

// What the aliases of a text may stand for, beyond one value and one byte for each byte of the text.
const (
	MaxAliasedValues = 100_000
	MaxAliasedBytes  = 16 << 20
)

// ErrTooLarge is regraft.ErrTooLarge, whose package imports this one.
var ErrTooLarge = errors.New("too large")

// ErrEndlessAlias is the fault of a value that holds itself.
var ErrEndlessAlias = errors.New("an alias refers to what holds it; write the value out")

// Expansion is what YAML would grow by if its aliases were written out.
type Expansion struct {
	values, bytes int64
	isEndless     bool // an alias refers to what holds it
}

// Plus returns the sum, which stops growing far past the limits: ten levels of aliases can stand for more than an int64 holds.
func (e Expansion) Plus(other Expansion) Expansion {
	const ceiling = math.MaxInt64 / 2
	return Expansion{min(e.values+other.values, ceiling), min(e.bytes+other.bytes, ceiling), e.isEndless || other.isEndless}
}

// Check refuses an expansion that is past the limits for a text of textSize bytes.
func (e Expansion) Check(textSize int) error {
	return e.check("a file", textSize, 1)
}

// CheckPackage is Check for the sum of a package's files.
func (e Expansion) CheckPackage(textSize int) error {
	const filesAtTheLimit = 4
	return e.check("a package", textSize, filesAtTheLimit)
}

// Exceeds reports whether e takes a greater share of the limits than other.
func (e Expansion) Exceeds(other Expansion) bool { return e.share() > other.share() }

func (e Expansion) share() float64 {
	return max(float64(e.values)/MaxAliasedValues, float64(e.bytes)/MaxAliasedBytes)
}

func (e Expansion) check(holder string, textSize int, factor int64) error {
	if values, bytes := factor*MaxAliasedValues, factor*MaxAliasedBytes; e.values-int64(textSize) > values || e.bytes-int64(textSize) > bytes {
		return fmt.Errorf("%w: the aliases of %s may stand for %d values and %d MiB; use fewer", ErrTooLarge, holder, values, bytes>>20)
	}
	if e.isEndless {
		return ErrEndlessAlias
	}
	return nil
}

// MeasureAliases returns the expansion of a tree, in time that is linear in the tree as it is written.
func MeasureAliases(tree *yaml.Node) Expansion {
	var meter aliasMeter
	meter.measure(tree)
	return meter.total
}

// aliasMeter sums the aliases of the documents of one text. go-yaml lets an alias refer to an earlier document.
type aliasMeter struct {
	anchored map[*yaml.Node]Expansion
	total    Expansion
}

// measure returns the size of a node with its aliases written out.
func (m *aliasMeter) measure(node *yaml.Node) Expansion {
	if node.Kind == yaml.AliasNode {
		size, isComplete := m.anchored[node.Alias]
		size.isEndless = size.isEndless || !isComplete
		m.total = m.total.Plus(size)
		return size
	}
	size := Expansion{values: 1, bytes: int64(len(node.Value) + len(node.HeadComment) + len(node.LineComment) + len(node.FootComment))}
	if node.Style&yaml.TaggedStyle != 0 {
		size.bytes += int64(len(node.Tag))
	}
	for i, child := range node.Content {
		childSize := m.measure(child)
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; isKey && child.Kind == yaml.ScalarNode {
			childSize.values = 0
		}
		size = size.Plus(childSize)
	}
	if node.Anchor != "" {
		if m.anchored == nil {
			m.anchored = map[*yaml.Node]Expansion{}
		}
		m.anchored[node] = size
	}
	return size
}

// Decoder is go-yaml's decoder, held to the limits on aliases. go-yaml's own guard counts no bytes.
type Decoder struct {
	decoder  *yaml.Decoder
	textSize int
	meter    aliasMeter
}

// NewDecoder returns a decoder of the documents of a text.
func NewDecoder(text string) *Decoder {
	return &Decoder{decoder: yaml.NewDecoder(strings.NewReader(text)), textSize: len(text)}
}

// Next returns the next document, or [io.EOF].
func (d *Decoder) Next() (*yaml.Node, error) {
	var document yaml.Node
	if err := d.decoder.Decode(&document); err != nil {
		return nil, err
	}
	d.meter.measure(&document)
	if err := d.meter.total.Check(d.textSize); err != nil {
		return nil, err
	}
	return &document, nil
}

// Unmarshal is [yaml.Unmarshal], held to the limits on aliases.
func Unmarshal[T any](text string, into *T) error {
	document, err := NewDecoder(text).Next()
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	return document.Decode(into)
}

// CheckAliases is for a text that another program will read. Faults of syntax are left to that program.
func CheckAliases(text string) error {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return nil
	}
	for decoder := NewDecoder(text); ; {
		if _, err := decoder.Next(); errors.Is(err, ErrTooLarge) || errors.Is(err, ErrEndlessAlias) {
			return err
		} else if err != nil {
			return nil //nolint:nilerr // the text has ended, or has a fault of syntax
		}
	}
}
