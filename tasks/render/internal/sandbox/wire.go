package sandbox

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A message between a [Pool] and a child is its length, and then numbers, texts and trees. Printing and
// parsing YAML, or encoding/gob, would take longer than most scripts do.

const lengthSize = 8

func encodeScript(s Script) []byte {
	e := newEncoder()
	e.text(s.Name)
	e.text(s.Source)
	e.flag(s.LooseGroups)
	e.node(s.Config)
	e.nodes(s.Items)
	return e.message()
}

func decodeScript(message string) Script {
	d := decoder{rest: message}
	return Script{Name: d.text(), Source: d.text(), LooseGroups: d.flag(), Config: d.node(), Items: d.nodes()}
}

func encodeResult(output Output, failure error) []byte {
	e := newEncoder()
	e.number(len(output.Printed))
	for _, line := range output.Printed {
		e.text(line)
	}
	e.nodes(output.Items)
	if e.flag(failure != nil); failure != nil {
		e.text(failure.Error())
	}
	return e.message()
}

func decodeResult(message string) (output Output, failure error) {
	d := decoder{rest: message}
	for range d.number() {
		output.Printed = append(output.Printed, d.text())
	}
	if output.Items = d.nodes(); d.flag() {
		failure = errors.New(d.text())
	}
	return output, failure
}

func readMessage(r io.Reader) (string, error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return "", err
	}
	var message strings.Builder
	_, err := io.CopyN(&message, r, int64(binary.BigEndian.Uint64(length[:])))
	return message.String(), err
}

type encoder struct{ data []byte }

func newEncoder() *encoder { return &encoder{make([]byte, lengthSize, 4096)} }

func (e *encoder) message() []byte {
	binary.BigEndian.PutUint64(e.data, uint64(len(e.data)-lengthSize))
	return e.data
}

func (e *encoder) number(n int) { e.data = binary.AppendUvarint(e.data, uint64(n)) }

func (e *encoder) flag(set bool) {
	if set {
		e.number(1)
	} else {
		e.number(0)
	}
}

func (e *encoder) text(text string) {
	e.number(len(text))
	e.data = append(e.data, text...)
}

// node leaves out comments and positions, which a script neither sees nor makes.
func (e *encoder) node(node *yaml.Node) {
	e.number(int(node.Kind))
	e.number(int(node.Style))
	e.text(node.Tag)
	e.text(node.Value)
	e.nodes(node.Content)
}

func (e *encoder) nodes(nodes []*yaml.Node) {
	e.number(len(nodes))
	for _, node := range nodes {
		e.node(node)
	}
}

// decoder trusts its message, which is whole and comes from the same program.
type decoder struct{ rest string }

func (d *decoder) number() int {
	n, size := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen64)]))
	d.rest = d.rest[size:]
	return int(n)
}

func (d *decoder) flag() bool { return d.number() != 0 }

func (d *decoder) text() (text string) {
	size := d.number()
	text, d.rest = d.rest[:size], d.rest[size:]
	return text
}

func (d *decoder) node() *yaml.Node {
	return &yaml.Node{Kind: yaml.Kind(d.number()), Style: yaml.Style(d.number()), Tag: d.text(), Value: d.text(), Content: d.nodes()}
}

func (d *decoder) nodes() []*yaml.Node {
	nodes := make([]*yaml.Node, d.number())
	for i := range nodes {
		nodes[i] = d.node()
	}
	return nodes
}
