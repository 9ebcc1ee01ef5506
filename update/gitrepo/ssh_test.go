package gitrepo_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/testing/gittest"
	"github.com/regraft/regraft/internal/testing/testenv"
	"github.com/regraft/regraft/update/gitrepo"
)

func sshConfig(tb testing.TB, server *gittest.SSHServer) *ssh.ClientConfig {
	key, err := ssh.NewSignerFromKey(server.UserKey)
	check(tb, err)
	return &ssh.ClientConfig{Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(server.HostKey)}
}

func TestSSHFetchesAndPushes(t *testing.T) {
	t.Parallel()
	server := gittest.ServeSSH(t)
	// The name must pass through the server's shell as text.
	repo := gittest.Init(filepath.Join(t.TempDir(), "it's $HOME; yes!.git"), func(err error) { t.Fatal(err) })
	access := gitrepo.Access{SSH: sshConfig(t, server)}
	source := newSource(t, access)
	for _, version := range []string{"v1", "v2"} {
		repo.Release("app", version, edition(version))
		gets(t, source, server.URL(repo), version)
	}
	store := newStore(t, server.URL(repo), withAccess(access))
	do(t, store, move(do(t, store, create(t, "app", "v3")), regraft.Published))
	gets(t, source, server.URL(repo), "v3")
	repo.Git(t, "fsck", "--strict")

	_, err := get(t.Context(), source, server.URL(repo)+"/missing", "v1")
	fails(t, err, regraft.ErrUnreachable, "does not appear to be a git repository")
}

func TestSSHUsesTheUsersKeysAgentAndKnownHosts(t *testing.T) {
	repo, _ := blueprint(t)
	server := gittest.ServeSSH(t)
	dir, url, source := server.Home(t), server.URL(repo), newSource(t, gitrepo.Access{})
	gets(t, source, url, "v1")

	check(t, os.Rename(filepath.Join(dir, "id_ed25519"), filepath.Join(dir, "work")))
	_, err := get(t.Context(), source, url, "v1")
	fails(t, err, regraft.ErrUnauthorized, "ssh-add")

	_, port, _ := net.SplitHostPort(server.Address)
	writeFile(t, filepath.Join(dir, "config"), "Host 127.0.0.1\n  Port "+port+"\n  User git\n  IdentityFile ~/.ssh/work\n")
	gets(t, source, "127.0.0.1:"+repo.Dir, "v1")
	check(t, os.Remove(filepath.Join(dir, "config")))

	keyring, socket := agent.NewKeyring(), filepath.Join(t.TempDir(), "s")
	check(t, keyring.Add(agent.AddedKey{PrivateKey: server.UserKey}))
	listener, err := net.Listen("unix", socket)
	check(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn)
			_ = conn.Close()
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", socket)
	gets(t, source, url, "v1")

	writeFile(t, filepath.Join(dir, "known_hosts"), knownhosts.Line([]string{server.Address}, gittest.ServeSSH(t).HostKey)+"\n")
	_, err = get(t.Context(), source, url, "v1")
	fails(t, err, regraft.ErrUnauthorized, "is not the one in known_hosts")
	check(t, os.Remove(filepath.Join(dir, "known_hosts")))
	_, err = get(t.Context(), source, url, "v1")
	fails(t, err, regraft.ErrUnauthorized, "connect once with ssh")
}

func TestSSHCommand(t *testing.T) {
	t.Parallel()
	repo, _ := blueprint(t)
	// The script stands in for ssh: it notes its arguments, and runs the last one here.
	script := filepath.Join(t.TempDir(), "ssh")
	writeFile(t, script, `echo "$1 $2 $3" >"$0.args"; eval "$4"`)
	source := newSource(t, gitrepo.Access{SSHCommand: []string{testenv.Program(t, "sh"), script}})
	gets(t, source, "ssh://git@host.invalid:2222"+repo.Dir, "v1")
	args, err := os.ReadFile(script + ".args")
	check(t, err)
	equal(t, "arguments", strings.TrimSpace(string(args)), "-p 2222 git@host.invalid")

	_, err = get(t.Context(), source, "ssh://-v/repo.git", "v1")
	fails(t, err, nil, "taken for an option")
	writeFile(t, script, `echo "Permission denied (publickey)." >&2`)
	_, err = get(t.Context(), source, "git@host.invalid:repo.git", "v1")
	fails(t, err, regraft.ErrUnauthorized, "Permission denied")
}
