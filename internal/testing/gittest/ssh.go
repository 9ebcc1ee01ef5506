package gittest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/regraft/regraft/internal/testing/testenv"
)

// SSHServer runs git's own commands, through a shell as sshd does, for the user "git".
type SSHServer struct {
	// Address is the host and port.
	Address string
	HostKey ssh.PublicKey
	// UserKey is the only key that the server accepts.
	UserKey ed25519.PrivateKey
}

// ServeSSH serves every local repository over SSH on loopback until the test ends.
func ServeSSH(tb testing.TB) *SSHServer {
	tb.Helper()
	testenv.Program(tb, "git-upload-pack")
	shell := testenv.Program(tb, "sh")
	_, hostKey, hostErr := ed25519.GenerateKey(nil)
	_, userKey, userErr := ed25519.GenerateKey(nil)
	host, hostSignerErr := ssh.NewSignerFromKey(hostKey)
	user, userSignerErr := ssh.NewSignerFromKey(userKey)
	if err := errors.Join(hostErr, userErr, hostSignerErr, userSignerErr); err != nil {
		tb.Fatal(err)
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if conn.User() != "git" || !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	address := Listen(tb, func(conn net.Conn) { serveSSH(tb.Context(), conn, config, shell) })
	return &SSHServer{Address: address, HostKey: host.PublicKey(), UserKey: userKey}
}

// Listen passes each connection to a port on loopback to serve, and returns the address.
func Listen(tb testing.TB, serve func(net.Conn)) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(tb.Context(), func() { _ = conn.Close() })
			running.Go(func() {
				defer conn.Close()
				serve(conn)
			})
		}
	})
	tb.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

func serveSSH(ctx context.Context, conn net.Conn, config *ssh.ServerConfig, shell string) {
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		channel, requests, err := opening.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			var run struct{ Command string }
			isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &run) == nil
			if _ = request.Reply(isExec, nil); isExec {
				runOnChannel(exec.CommandContext(ctx, shell, "-c", run.Command), channel)
			}
		}
	}
}

func runOnChannel(command *exec.Cmd, channel ssh.Channel) {
	defer channel.Close()
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), isolated...), channel, channel.Stderr()
	in, err := command.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(in, channel)
		_ = in.Close()
	}()
	_ = command.Run()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(command.ProcessState.ExitCode())}))
}

// URL returns where the server has a repository.
func (s *SSHServer) URL(repo *Repo) string {
	return "ssh://git@" + s.Address + filepath.ToSlash(repo.Dir)
}

// Home makes a home directory that has the user's key and knows the server, and returns its .ssh.
// For the rest of the test that is the user's home, and there is no agent.
func (s *SSHServer) Home(tb testing.TB) string {
	tb.Helper()
	home := tb.TempDir()
	tb.Setenv("HOME", home)
	tb.Setenv("USERPROFILE", home)
	tb.Setenv("SSH_AUTH_SOCK", "")
	dir := filepath.Join(home, ".ssh")
	key, err := ssh.MarshalPrivateKey(s.UserKey, "")
	if err == nil {
		err = errors.Join(
			os.Mkdir(dir, 0o700),
			os.WriteFile(filepath.Join(dir, "id_ed25519"), pem.EncodeToMemory(key), 0o600),
			os.WriteFile(filepath.Join(dir, "known_hosts"), []byte(knownhosts.Line([]string{s.Address}, s.HostKey)+"\n"), 0o600),
		)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}
