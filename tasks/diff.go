package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/regraft/regraft/internal/textmerge"
)

// writeDiff uses git's header. Porch writes bare names, but git apply takes those only at the top
// of a tree, whereas both read this form.
func writeDiff(path, before, after string) string {
	header, oldName, newName := textmerge.GitHeader(path)
	return header + textmerge.Unified(oldName, newName, before, after)
}

// hunk replaces the lines before, which begin at index start, with the lines after.
type hunk struct {
	start         int
	before, after []string
}

// applyDiff never quotes a line in an error, since the line may hold a secret.
func applyDiff(content, diff string) (string, error) {
	hunks, err := parseDiff(diff)
	if err != nil {
		return "", err
	}
	lines := slices.Collect(strings.Lines(content))
	result := make([]string, 0, len(lines))
	done := 0
	for _, h := range hunks {
		end := h.start + len(h.before)
		if h.start < done || end > len(lines) || !slices.Equal(lines[h.start:end], h.before) {
			return "", fmt.Errorf("the patch does not fit at line %d: it was made for other content; record it again", h.start+1)
		}
		result = append(append(result, lines[done:h.start]...), h.after...)
		done = end
	}
	result = append(result, lines[done:]...)
	for _, line := range result[:max(len(result)-1, 0)] {
		if !strings.HasSuffix(line, "\n") {
			return "", errors.New("the patch does not fit: it has the file end at another line; record it again")
		}
	}
	return strings.Join(result, ""), nil
}

var (
	fileHeader = regexp.MustCompile(`^(diff|index|---|\+\+\+) `)
	hunkHeader = regexp.MustCompile(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@`)
)

// parseDiff reads the unified diff of one file. The file names in the header are ignored.
func parseDiff(diff string) ([]hunk, error) {
	lines := slices.Collect(strings.Lines(diff))
	next := 0
	for next < len(lines) && fileHeader.MatchString(lines[next]) {
		next++
	}
	var hunks []hunk
	for next < len(lines) {
		h, length, ok := parseHunk(lines[next:])
		next += length
		if !ok {
			return nil, fmt.Errorf("line %d of the patch is not what a unified diff of one file has there; record it again", next+1)
		}
		hunks = append(hunks, h)
	}
	return hunks, nil
}

// parseHunk reads the hunk that lines begin with, and returns the number of lines that it read.
func parseHunk(lines []string) (h hunk, length int, ok bool) {
	header := hunkHeader.FindStringSubmatch(lines[0])
	if header == nil {
		return h, 0, false
	}
	number := func(group int) int {
		n, _ := strconv.Atoi(cmp.Or(header[group], "1"))
		return n
	}
	beforeCount, afterCount := number(2), number(3)
	// A hunk with no old lines names the line before it.
	h.start = number(1)
	if beforeCount > 0 {
		h.start--
	}
	for length = 1; len(h.before) < beforeCount || len(h.after) < afterCount; length++ {
		if length == len(lines) || !strings.HasSuffix(lines[length], "\n") {
			return h, length, false
		}
		sign, text := lines[length][0], lines[length][1:]
		if sign == '\n' { // an empty context line that an editor has trimmed
			sign, text = ' ', "\n"
		}
		if !strings.ContainsRune(" -+", rune(sign)) {
			return h, length, false
		}
		if length+1 < len(lines) && strings.HasPrefix(lines[length+1], `\ `) {
			text = strings.TrimSuffix(text, "\n")
			length++
		}
		if sign != '+' {
			h.before = append(h.before, text)
		}
		if sign != '-' {
			h.after = append(h.after, text)
		}
	}
	return h, length, len(h.before) == beforeCount && len(h.after) == afterCount
}
