// Package upgraderecord keeps a bulk upgrade's record in a Kptfile, for stores that have no other place.
package upgraderecord

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/krm"
	"github.com/regraft/regraft/internal/yamldoc"
	"github.com/regraft/regraft/update"
)

// Annotation holds the record as JSON.
const Annotation = "regraft/upgrade"

// Parse reads the annotation of the package at a path. An empty text is no record.
func Parse(pkg, text string) (record *update.UpgradeRecord, err error) {
	if text == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return nil, fmt.Errorf("%s/%s: the annotation %s is damaged (%w); delete it", pkg, regraft.KptfileName, Annotation, err)
	}
	return record, nil
}

// commentOrBlank matches the lines that can change places when an entry is added and removed.
var commentOrBlank = regexp.MustCompile(`(?m)^[ \t]*(#|\r?\n)`)

// Add returns content with a record in its Kptfile. It does not check that the Kptfile is valid.
func Add(content *regraft.Package, record *update.UpgradeRecord) (*regraft.Package, error) {
	if record == nil {
		return content, nil
	}
	file, _ := content.File(regraft.KptfileName)
	isPlain := strings.HasSuffix(file.Content, "\n") && !commentOrBlank.MatchString(file.Content)
	annotate := func(record update.UpgradeRecord) (*regraft.Package, error) {
		text, err := json.Marshal(record)
		if err != nil {
			return nil, err
		}
		return editMetadata(content, func(root *yamldoc.Node) *yamldoc.Node {
			annotations := root.Get("metadata", "annotations")
			isPlain = isPlain && root.Get("metadata").IsBlock() && (annotations == nil || annotations.IsBlock()) && annotations.Index(Annotation) < 0
			return krm.SetAnnotation(root, Annotation, string(text))
		})
	}
	annotated, err := annotate(*record)
	if err != nil || isPlain || record.Digest != content.Digest() {
		return annotated, err
	}
	// Unless the file is plain, taking the annotation out again need not give the same bytes, as with "annotations: {}".
	asRead, err := Remove(annotated)
	if err != nil || asRead.Equal(content) {
		return annotated, err
	}
	corrected := *record
	corrected.Digest = asRead.Digest()
	return annotate(corrected)
}

// Remove returns content without a record.
func Remove(content *regraft.Package) (*regraft.Package, error) {
	return editMetadata(content, func(root *yamldoc.Node) *yamldoc.Node { return krm.DeleteAnnotation(root, Annotation) })
}

// throughMetadata matches the start of a Kptfile, up to the key that follows a plain block of metadata.
var throughMetadata = regexp.MustCompile(`\A((?:\w+: [\w./]+\r?\n)*metadata:(?: #.*)?\r?\n(?: .*\n)+)\w+:`)

// editMetadata edits a Kptfile's metadata. Where it can, it leaves the rest of the file unparsed,
// since a fleet has thousands.
func editMetadata(content *regraft.Package, edit func(root *yamldoc.Node) *yamldoc.Node) (*regraft.Package, error) {
	file, _ := content.File(regraft.KptfileName)
	if match := throughMetadata.FindStringSubmatch(file.Content); match != nil {
		head, _ := regraft.FromMap(map[string]string{regraft.KptfileName: match[1]})
		if head, err := krm.EditKptfile(head, "", edit); err == nil {
			edited, _ := head.File(regraft.KptfileName)
			file.Content = edited.Content + file.Content[len(match[1]):]
			return content.Edit(map[string]regraft.File{regraft.KptfileName: file})
		}
	}
	return krm.EditKptfile(content, "", edit)
}
