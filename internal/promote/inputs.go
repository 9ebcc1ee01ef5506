package promote

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/diff"
	"github.com/regraft/regraft/internal/listkeys"
	"github.com/regraft/regraft/internal/yamldoc"
)

// A marker stands in for an input in a trial render, and shows where in an image that input ends up.
func marker(i int) string { return fmt.Sprintf("regraft%dmarker", i) }

var markers = regexp.MustCompile(`regraft(\d+)marker`)

// maxTrials bounds the renders that are spent on finding the inputs of one image.
const maxTrials = 100

// splitImage returns an image's repository, and the rest, which is empty or starts with ":" or "@".
func splitImage(image string) (repository, version string) {
	repository = listkeys.ImageRepository(image)
	return repository, image[len(repository):]
}

func withString(slot diff.Slot, text string) diff.Slot {
	return slot.WithValue(slot.Value.WithString(text))
}

// findFeeders returns the values, inside or outside the functions' configuration, that become part of a container's image.
func (s *search) findFeeders(ctx context.Context, c container, inConfiguration bool) (feeders []*diff.Field) {
	image, trials := s.imageIn(s.current, c), 0
	for f := range s.settings.All() {
		own := s.valueOf(f)
		if !own.Value.Is(yamldoc.Scalar) || own.Value.IsEmpty() || !strings.Contains(image, own.Value.Value) ||
			s.functions.IsInput(f) != inConfiguration || isImageField(f) || regraft.FieldPath("metadata.name").Contains(f.Path()) {
			continue
		}
		if trials++; trials > maxTrials {
			break
		}
		// A function that refuses the marker is not fed by this value in a way that could be used.
		trial, err := s.render(ctx, map[*diff.Field]diff.Slot{f: withString(own, marker(0))})
		if err == nil && strings.Contains(s.imageIn(trial, c), marker(0)) {
			feeders = append(feeders, f)
		}
	}
	return feeders
}

// solve returns new values for the feeders of an image, or none if the wanted image does not fit the pattern that they fill.
func (s *search) solve(ctx context.Context, c container, feeders []*diff.Field) map[*diff.Field]diff.Slot {
	if len(feeders) == 0 {
		return nil
	}
	if at := slices.IndexFunc(feeders, isSetImageInput); at >= 0 {
		config := feeders[at].Parent
		return map[*diff.Field]diff.Slot{config: setImageConfig(s.valueOf(config), s.imageIn(s.current, c), c.want)}
	}
	marked := map[*diff.Field]diff.Slot{}
	for i, f := range feeders {
		marked[f] = withString(s.valueOf(f), marker(i))
	}
	trial, err := s.render(ctx, marked)
	if err != nil {
		return nil
	}
	olds := make([]string, len(feeders))
	for i, f := range feeders {
		olds[i] = s.valueOf(f).Value.Value
	}
	values := map[*diff.Field]diff.Slot{}
	for i, text := range fillPattern(s.imageIn(trial, c), olds, c.want) {
		if text != olds[i] {
			values[feeders[i]] = withString(s.valueOf(feeders[i]), text)
		}
	}
	return values
}

// fillPattern returns the value of each marker with which a pattern becomes an image, or nil. It keeps old values where it can.
func fillPattern(pattern string, olds []string, image string) []string {
	var expression strings.Builder
	var inputs []int
	repository, _ := splitImage(pattern)
	end := 0
	for _, match := range markers.FindAllStringSubmatchIndex(pattern, -1) {
		input, err := strconv.Atoi(pattern[match[2]:match[3]])
		if err != nil || input >= len(olds) {
			return nil
		}
		anyValue := `.+?`
		if match[0] >= len(repository) {
			anyValue = `[^/]+?` // or the port of a registry could be taken for a tag
		}
		fmt.Fprintf(&expression, "%s(%s|%s)", regexp.QuoteMeta(pattern[end:match[0]]), regexp.QuoteMeta(olds[input]), anyValue)
		inputs, end = append(inputs, input), match[1]
	}
	compiled, err := regexp.Compile("^" + expression.String() + regexp.QuoteMeta(pattern[end:]) + "$")
	if err != nil {
		return nil
	}
	groups := compiled.FindStringSubmatch(image)
	if groups == nil {
		return nil
	}
	values := slices.Clone(olds)
	for i, input := range inputs {
		values[input] = groups[i+1]
	}
	return values
}

// isSetImageInput recognises the configuration of set-image, which has keys for the parts of an image and so is no pattern.
func isSetImageInput(f *diff.Field) bool {
	return !f.IsItem() && slices.Contains([]string{"newName", "newTag", "digest"}, f.Key()) && f.Parent.Before.Value.Get("name") != nil
}

// setImageConfig returns the configuration of set-image that yields want where it now yields image.
func setImageConfig(config diff.Slot, image, want string) diff.Slot {
	mapping := config.Value
	set := func(key, text string) {
		if old := mapping.Get(key); old.Is(yamldoc.Scalar) {
			mapping = mapping.Set(old.WithString(text), key)
		} else {
			mapping = mapping.Set(yamldoc.String(text), key)
		}
	}
	oldRepository, oldVersion := splitImage(image)
	repository, version := splitImage(want)
	if repository != oldRepository {
		set("newName", repository)
	}
	switch {
	case version == oldVersion || version == "":
	case version[0] == '@':
		set("digest", version[1:])
		mapping = mapping.Delete("newTag")
	default:
		// The function drops newTag beside a digest, so a tag with a digest goes into newTag whole.
		set("newTag", version[1:])
		mapping = mapping.Delete("digest")
	}
	return config.WithValue(mapping)
}
