package redact_test

import (
	"strings"
	"testing"

	"github.com/regraft/regraft/internal/redact"
)

func TestNamesPassword(t *testing.T) {
	for want, names := range map[bool]string{
		true: "password DB_PASSWORD PGPASSWORD db-pass dbPass MYSQL_PWD --auth-token apiKey APIKEY AWS_SECRET_ACCESS_KEY " +
			"client_secret NEXTAUTH_SECRET spring.datasource.password password2",
		false: "bypass BYPASS PASSWORD_FILE passwordSecretRef secretName existingSecret tls-secret secret key topologyKey tokens name",
	} {
		for name := range strings.FieldsSeq(names) {
			if redact.NamesPassword(name) != want {
				t.Errorf("NamesPassword(%q) is not %v", name, want)
			}
		}
	}
}

func TestPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\r\nexport DB_PASSWORD='a b'\r\nB=2\r\n": "A=1\r\nexport DB_PASSWORD=(secret)\r\nB=2\r\n",
		"# TOKEN=abc==":                             "# TOKEN=(secret)",
		"TOKEN==abc":                                "TOKEN=(secret)",
		"password = $2a$10$abc":                     "password = (secret)",
		"- --api-key=abc":                           "- --api-key=(secret)",
		"login --password abc --user=a":             "login --password (secret)",
		"login -token 'a b' PASS=c":                 "login -token (secret)",
		"login --password \\\n  abc":                "login --password \\\n  (secret)",
		`args: ["--api-key", "abc"]`:                `args: ["--api-key", (secret)`,
		"- --password # ours\r\n- abc\r\n- def\r\n": "- --password # ours\r\n- (secret)\r\n- def\r\n",
		"host=db password=abc":                      "host=db password=(secret)",
		"  - password: abc # ours":                  "  - password: (secret)",
		`{"user": "a", "password": "abc"}`:          `{"user": "a", "password": (secret)`,
		`"user: a\npassword: abc\n"`:                `"user: a\npassword: (secret)`,
	} {
		if got := redact.Passwords(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"PASSWORD=", `password: ""`, "password:\n  type: string", "password: {type: string}", "automountServiceAccountToken: false",
		"PASSWORD=${OTHER}", "--password=$(DB_PASSWORD)", "password: {{ .Values.password }}", "Then enter your password: it is asked once",
		"if token == other:", "login --password --user a", "login --password-file /a", "psql --no-password db", "login --password\nls",
		`login --password "$PASSWORD"`, "- --token\n- {{ .Values.token }}", "[--token, '(secret, changed)']", "show --token | wc",
	} {
		if got := redact.Passwords(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
