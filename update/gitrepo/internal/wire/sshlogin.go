package wire

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kevinburke/ssh_config"
	"github.com/skeema/knownhosts"
	sshagent "github.com/xanzy/ssh-agent"
	"golang.org/x/crypto/ssh"

	"github.com/regraft/regraft"
)

// login is how the user's own ssh would reach a host.
type login struct {
	address string
	config  ssh.ClientConfig
	agent   net.Conn
}

func (l *login) close() {
	if l.agent != nil {
		_ = l.agent.Close()
	}
}

// loadSSHLogin reads the agent, the keys, known_hosts and the plainest settings of ~/.ssh/config.
func loadSSHLogin(name, host string, port int) (*login, error) {
	settings := readHostSettings(host)
	hostName := strings.ReplaceAll(cmp.Or(settings.first("HostName"), host), "%h", host)
	l := &login{address: net.JoinHostPort(hostName, cmp.Or(settings.first("Port"), "22"))}
	if port != 0 {
		l.address = net.JoinHostPort(hostName, strconv.Itoa(port))
	}
	l.config.User = cmp.Or(name, settings.first("User"))
	if l.config.User == "" {
		if current, err := user.Current(); err == nil {
			l.config.User = current.Username
		}
	}

	hostFiles := settings.existingFiles(strings.Fields(cmp.Or(settings.first("UserKnownHostsFile"), "~/.ssh/known_hosts /etc/ssh/ssh_known_hosts")))
	hosts, err := knownhosts.NewDB(hostFiles...)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; correct that file", regraft.ErrUnauthorized, err)
	}
	l.config.HostKeyCallback, l.config.HostKeyAlgorithms = hosts.HostKeyCallback(), hosts.HostKeyAlgorithms(l.address)

	// A server allows few tries, so keys that are named for this host go first.
	named := settings.all("IdentityFile")
	keys := readKeys(settings.existingFiles(named))
	if agent, conn, err := sshagent.New(); err == nil {
		held, _ := agent.Signers()
		l.agent, keys = conn, append(keys, held...)
	}
	if len(named) == 0 {
		keys = append(keys, readKeys(settings.existingFiles([]string{"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"}))...)
	}
	l.config.Auth = []ssh.AuthMethod{ssh.PublicKeys(keys...)}
	return l, nil
}

// readKeys skips a key that has a passphrase, which the agent may hold.
func readKeys(files []string) (keys []ssh.Signer) {
	for _, file := range files {
		content, _ := os.ReadFile(file)
		if key, err := ssh.ParsePrivateKey(content); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

type hostSettings struct {
	home, host string
	// config is nil if there is no such file, or it uses more than the parser knows.
	config *ssh_config.Config
}

func readHostSettings(host string) hostSettings {
	home, _ := os.UserHomeDir()
	content, _ := os.ReadFile(filepath.Join(home, ".ssh", "config"))
	config, _ := ssh_config.DecodeBytes(content)
	return hostSettings{home, host, config}
}

func (s hostSettings) all(key string) (values []string) {
	if s.config != nil {
		values, _ = s.config.GetAll(s.host, key)
	}
	return values
}

func (s hostSettings) first(key string) string { return cmp.Or(s.all(key)...) }

// existingFiles returns the paths that exist, with "~/" expanded.
func (s hostSettings) existingFiles(paths []string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		paths[i] = strings.Trim(path, `"`)
		if rest, inHome := strings.CutPrefix(paths[i], "~/"); inHome {
			paths[i] = filepath.Join(s.home, rest)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}
