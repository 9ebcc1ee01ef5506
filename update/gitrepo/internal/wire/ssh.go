package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/regraft/regraft"
)

// closeTimeout is how long the remote program may take to finish its output and exit.
const closeTimeout = time.Second

type sshRemote struct {
	endpoint *transport.Endpoint
	config   Config
}

func (r sshRemote) connect(ctx context.Context, service string) (session, error) {
	host, path := strings.Trim(r.endpoint.Host, "[]"), r.endpoint.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	if slices.ContainsFunc([]string{r.endpoint.User, host, path}, func(part string) bool { return strings.HasPrefix(part, "-") }) {
		return nil, errors.New(`a user, host or path that starts with "-" would be taken for an option; correct the URL`)
	}
	command := service + " '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(path) + "'"
	if len(r.config.SSHCommand) > 0 {
		return r.runProgram(ctx, host, command)
	}
	if r.config.SSH != nil {
		config := *r.config.SSH
		config.User = cmp.Or(r.endpoint.User, config.User)
		return runOverSSH(ctx, net.JoinHostPort(host, strconv.Itoa(cmp.Or(r.endpoint.Port, 22))), &config, command)
	}
	login, err := loadSSHLogin(r.endpoint.User, host, r.endpoint.Port)
	if err != nil {
		return nil, err
	}
	defer login.close()
	return runOverSSH(ctx, login.address, &login.config, command)
}

func runOverSSH(ctx context.Context, address string, config *ssh.ClientConfig, command string) (_ session, err error) {
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, unreachable(err, checkNetwork)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer func() {
		stop()
		if err != nil {
			_ = conn.Close()
		}
	}()
	secured, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		return nil, handshakeError(address, config.User, err)
	}
	client := ssh.NewClient(secured, channels, requests)
	program, err := client.NewSession()
	if err != nil {
		return nil, interrupted(err)
	}
	var messages serverMessages
	program.Stderr = &messages
	in, inErr := program.StdinPipe()
	out, outErr := program.StdoutPipe()
	if err := errors.Join(inErr, outErr, program.Start(command)); err != nil {
		return nil, interrupted(err)
	}
	return newStream(ctx, out, in, func() string {
		timer := time.AfterFunc(closeTimeout, func() { _ = client.Close() })
		defer timer.Stop()
		_ = program.Close()
		_ = program.Wait()
		_ = client.Close()
		return messages.String()
	}), nil
}

func handshakeError(address, user string, err error) error {
	switch {
	case knownhosts.IsHostUnknown(err):
		return fmt.Errorf("%w: %s is not in known_hosts; connect once with ssh to check and accept its key", regraft.ErrUnauthorized, address)
	case knownhosts.IsHostKeyChanged(err):
		return fmt.Errorf("%w: the key of %s is not the one in known_hosts; find out why before you replace it", regraft.ErrUnauthorized, address)
	case strings.Contains(err.Error(), "unable to authenticate"):
		return fmt.Errorf("%w: %s accepts none of the SSH keys for the user %q; register one there, and load it with ssh-add if it has a passphrase",
			regraft.ErrUnauthorized, address, user)
	}
	return unreachable(err, checkNetwork)
}

func (r sshRemote) runProgram(ctx context.Context, host, command string) (session, error) {
	args := slices.Clone(r.config.SSHCommand[1:])
	if r.endpoint.Port != 0 {
		args = append(args, "-p", strconv.Itoa(r.endpoint.Port))
	}
	if r.endpoint.User != "" {
		host = r.endpoint.User + "@" + host
	}
	// ssh puts the user and the host into the shell commands of its configuration.
	if strings.ContainsAny(host, "'`\"$\\;&<>|(){} ") {
		return nil, errors.New("the user or host has characters that ssh does not allow; correct the URL")
	}
	program := exec.CommandContext(ctx, r.config.SSHCommand[0], append(args, host, command)...)
	var messages serverMessages
	program.Stderr, program.WaitDelay = &messages, closeTimeout
	in, inErr := program.StdinPipe()
	out, outErr := program.StdoutPipe()
	if err := errors.Join(inErr, outErr, program.Start()); err != nil {
		return nil, unreachable(err, "check the SSH command")
	}
	return newStream(ctx, out, in, func() string {
		timer := time.AfterFunc(closeTimeout, func() { _ = program.Process.Kill() })
		defer timer.Stop()
		_ = in.Close()
		_ = program.Wait()
		return messages.String()
	}), nil
}
