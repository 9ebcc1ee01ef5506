package generated

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/regraft/regraft"
)

var templateAction = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{\{.*?\}\}`) })

// templatesCalling returns the templates of a chart and of its subcharts that call a function.
func templatesCalling(chart *regraft.Package, function string) (names []string) {
	for name, file := range chart.All() {
		if callsFunction(name, file.Content, function) {
			names = append(names, name)
		}
		if !strings.HasSuffix(name, ".tgz") {
			continue
		}
		_, subchart, _ := unpack(name, file.Content) // Helm reports one that is broken
		for inner, file := range subchart.All() {
			if callsFunction(inner, file.Content, function) {
				names = append(names, name+"/"+inner)
			}
		}
	}
	return names
}

func callsFunction(name, content, function string) bool {
	if !strings.Contains("/"+name, "/templates/") || !strings.Contains(content, function) {
		return false
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n{}()|=", r) }
	return slices.ContainsFunc(templateAction().FindAllString(content, -1), func(action string) bool {
		isComment := strings.HasPrefix(strings.TrimLeft(action, "{- \t\r\n"), "/*")
		return !isComment && slices.Contains(strings.FieldsFunc(action, isSeparator), function)
	})
}
