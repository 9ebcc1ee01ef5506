package gitconfig

import (
	"cmp"
	"os"
	"os/exec"
	"regexp"
)

// needsOpenSSH finds the settings of ~/.ssh/config that the built-in client does not follow.
const needsOpenSSH = `(?im)^\s*(Match|Include|Proxy(Jump|Command)|StrictHostKeyChecking|HostKeyAlias|CertificateFile|IdentityAgent|UseKeychain|PKCS11Provider)\b`

// sshCommand returns nil where the built-in client will do.
func (s *Setup) sshCommand(config entries) []string {
	if script := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), config.get("core", "sshcommand")); script != "" {
		// The user's text is a script, as it is to git. What comes from a URL stays an argument.
		return []string{"sh", "-c", script + ` "$@"`, script}
	}
	if program := os.Getenv("GIT_SSH"); program != "" {
		return []string{program}
	}
	program, err := exec.LookPath("ssh")
	switch {
	case err != nil:
		return nil
	case s.Interactive:
		// Only ssh can ask for a passphrase, or whether to trust a host.
		return []string{program}
	}
	settings, _ := os.ReadFile(expandHome("~/.ssh/config"))
	if needed, _ := regexp.Match(needsOpenSSH, settings); !needed {
		return nil
	}
	return []string{program, "-o", "BatchMode=yes"}
}
