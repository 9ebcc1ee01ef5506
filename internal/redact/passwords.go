package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// passwordWords end the name of a password. Those with qualifiers do so only after one of them, since a
// "tlsSecret" names a Secret and a "topologyKey" a label.
var passwordWords = []struct {
	word       string
	qualifiers []string
	// mayBeJoined says that the word counts at the end of another, as in PGPASSWORD and unlike in "bypass".
	mayBeJoined bool
}{
	{word: "password", mayBeJoined: true}, {word: "passwd", mayBeJoined: true}, {word: "passphrase", mayBeJoined: true},
	{word: "token", mayBeJoined: true}, {word: "pass"}, {word: "pwd"},
	{word: "secret", qualifiers: []string{"api", "app", "client", "cookie", "hmac", "jwt", "session", "shared", "signing", "webhook"}},
	{word: "key", qualifiers: []string{"access", "api", "app", "encryption", "license", "master", "private", "secret", "signing"}},
}

// NamesPassword reports whether a key, a variable, a flag or a setter is named as passwords and tokens are.
func NamesPassword(name string) bool {
	name = strings.TrimRight(name, "0123456789-_")
	for _, w := range passwordWords {
		rest, found := cutWord(name, w.word)
		switch {
		case !found:
		case w.qualifiers == nil:
			return w.mayBeJoined || rest == "" || !unicode.IsLetter(rune(rest[len(rest)-1])) || isCapitalised(name[len(rest):])
		default:
			return strings.HasSuffix(name, "_SECRET") || slices.ContainsFunc(w.qualifiers, func(qualifier string) bool {
				_, found := cutWord(strings.TrimRight(rest, "-_."), qualifier)
				return found
			})
		}
	}
	return false
}

// cutWord is [strings.CutSuffix] in any case.
func cutWord(name, word string) (rest string, found bool) {
	if i := len(name) - len(word); i >= 0 && strings.EqualFold(name[i:], word) {
		return name[:i], true
	}
	return name, false
}

func isCapitalised(word string) bool {
	return unicode.IsUpper(rune(word[0])) && unicode.IsLower(rune(word[1]))
}

var noPassword = regexp.MustCompile(`^(?i:|true|false|null|~|(?-i:\$[A-Z_]+)|\$\{[\w.-]+\}|\$\(\w+\)|\{\{.*\}\}|\(secret(, changed)?\))$`)

// MayBePassword reports false for an empty text, a switch, a mask, and a reference such as ${NAME}.
func MayBePassword(value string) bool { return !noPassword.MatchString(value) }

// IsPasswordArgument reports whether a word of a command line is a password, as the second word of "--password abc" is.
func IsPasswordArgument(previous, word string) bool {
	return isPasswordFlag(previous) && !strings.HasPrefix(word, "-") && MayBePassword(word)
}

func isPasswordFlag(word string) bool {
	return strings.HasPrefix(word, "-") && NamesPassword(word) && strings.TrimFunc(word, isInName) == "" && !strings.HasPrefix(word, "--no-")
}

func isInName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.'
}

// Passwords leaves out the rest of each line after NAME=, NAME: or the flag --NAME, if that is the name of a password.
func Passwords(text string) string {
	return ReplacePasswords(text, func(_, _ string) string { return Mask })
}

// ReplacePasswords is [Passwords] with a function that returns what to show in place of the rest of a line.
func ReplacePasswords(text string, mask func(name, rest string) string) string {
	var masked strings.Builder
	var arguments argumentFinder
	copied, end := 0, 0
	for line := range strings.Lines(text) {
		start := end
		end += len(line)
		line = strings.TrimRight(line, "\r\n")
		name, i := findPassword(line)
		if flag, j := arguments.find(line); flag != "" && (name == "" || j < i) {
			name, i = flag, j
		}
		if name != "" {
			masked.WriteString(text[copied:start+i] + mask(name, line[i:]))
			copied = start + len(line)
		}
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

// findPassword returns the name of the first password in a line, or "", and where its value starts.
func findPassword(line string) (name string, start int) {
	for i := range len(line) {
		if line[i] != '=' && line[i] != ':' {
			continue
		}
		key := strings.TrimRight(line[:i], " \t")
		unquoted := strings.TrimRight(key, `"'\`)
		lead := strings.TrimRightFunc(unquoted, isInName)
		if name = unquoted[len(lead):]; !NamesPassword(name) {
			continue
		}
		value := strings.TrimLeft(line[i+1:], " \t")
		// A colon also stands in prose, and before a nested mapping or a block of text.
		isKey := key != unquoted || strings.Trim(lead, " \t-#\"'") == "" || strings.HasSuffix(lead, `\`)
		if line[i] == ':' && (!isKey || opensBlock.MatchString(value)) || strings.HasPrefix(value, "= ") {
			continue
		}
		if bare, _, _ := strings.Cut(value, " #"); MayBePassword(strings.Trim(bare, "\"', \t")) {
			return name, len(line) - len(value)
		}
	}
	return "", 0
}

// argumentFinder reads the lines of a text as command lines, which may be written as lists.
type argumentFinder struct {
	// previous is the last word so far, since a list may have a flag in one line and its argument in the next.
	previous string
	// continues says that the last line ended in a comma or a backslash.
	continues bool
}

// find returns the flag of the first password argument in the next line, or "", and where the argument starts.
func (f *argumentFinder) find(line string) (flag string, start int) {
	const separators = " \t\"',[]\\"
	rest, isItem := strings.CutPrefix(strings.TrimLeft(line, " \t"), "- ")
	if !isItem && !f.continues {
		f.previous = ""
	}
	f.continues = strings.HasSuffix(line, ",") || strings.HasSuffix(line, `\`)
	for {
		if rest = strings.TrimLeft(rest, separators); rest == "" {
			return flag, start
		}
		word := rest
		if i := strings.IndexAny(rest, separators); i >= 0 {
			word = rest[:i]
		}
		if flag == "" && IsPasswordArgument(f.previous, word) && !opensNoPassword.MatchString(rest) {
			flag, start = f.previous, len(strings.TrimRight(line[:len(line)-len(rest)], `"'`))
		}
		if word == "#" && isPasswordFlag(f.previous) {
			return flag, start // the argument may follow the comment
		}
		f.previous, rest = word, rest[len(word):]
	}
}

// opensNoPassword matches the masks and references that have a space in them, and what a shell takes for no argument.
var opensNoPassword = regexp.MustCompile(`^(\(secret, changed\)|\{\{|[#|&;<>]+(\s|$))`)

var opensBlock = regexp.MustCompile(`^([{\[#]|[|>][-+0-9]*\s*($|#))`)
