package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/regraft/regraft"
	"github.com/regraft/regraft/internal/fnfault"
)

// idleTimeout is how long a child waits for another script. So a pool needs no closing.
const idleTimeout = 10 * time.Second

// ErrMemory means that a script needs more memory than it may have.
var ErrMemory = fmt.Errorf("the script's data is %w", regraft.ErrTooLarge)

// Pool runs scripts in child processes, each of which runs one script at a time. It is safe for concurrent use.
type Pool struct {
	// Memory is how many bytes one child may take.
	Memory int64

	mu   sync.Mutex
	idle []*child
}

// Run does what [Script.Run] does, and kills the script as soon as ctx ends.
func (p *Pool) Run(ctx context.Context, script Script) (Output, error) {
	const wayOut = "look for a value that grows without end, give the step selectors, or raise the limit"
	request := encodeScript(script)
	for {
		c, reused, err := p.take(ctx)
		if err != nil {
			return Output{}, fmt.Errorf("%w: cannot start a process for the script: %w; let this program start itself again", fnfault.ErrMachine, err)
		}
		answer, err := c.ask(ctx, request, p.Memory)
		if err == nil {
			p.keep(c)
			return decodeResult(answer)
		}
		switch state := c.end(); {
		case ctx.Err() != nil:
			return Output{}, ctx.Err()
		case errors.Is(err, ErrMemory) || state.ExitCode() == exitOverLimit:
			return Output{}, fmt.Errorf("%w: it needs more than the memory limit of %d MiB; %s", ErrMemory, p.Memory>>20, wayOut)
		case !reused: // or else the child may have died while it was idle
			return Output{}, fmt.Errorf("its process ended (%v), probably because %w for this machine; the memory limit is %d MiB; "+
				"look for a huge value in the script, or free some memory", state, ErrMemory, p.Memory>>20)
		}
	}
}

// take returns the child that was used last, so that the others can time out.
func (p *Pool) take(ctx context.Context) (c *child, reused bool, err error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		c = p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		c.idleTimer.Stop()
	}
	p.mu.Unlock()
	if c != nil {
		return c, true, nil
	}
	c, err = startChild(ctx, p.Memory)
	return c, false, err
}

func (p *Pool) keep(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	c.idleTimer = time.AfterFunc(idleTimeout, func() { p.retire(c) })
}

func (p *Pool) retire(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.idle, c); i >= 0 {
		p.idle = slices.Delete(p.idle, i, i+1)
		c.end()
	}
}

// child is the parent's handle on a process that runs [serve].
type child struct {
	cmd       *exec.Cmd
	requests  io.Writer
	answers   *bufio.Reader
	idleTimer *time.Timer
}

func startChild(ctx context.Context, memory int64) (*child, error) {
	name, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(name, childFlag, strconv.FormatInt(memory, 10))
	if runtime.GOOS == "linux" {
		cmd.Path = "/proc/self/exe" // which is this program even after its file was replaced
	}
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{cmd: cmd, requests: requests, answers: bufio.NewReader(answers)}
	defer context.AfterFunc(ctx, c.kill)()
	// The program's other packages may print while they are initialised.
	for line := ""; !strings.HasSuffix(line, greeting); {
		if line, err = c.answers.ReadString('\n'); err != nil {
			return nil, fmt.Errorf("%s ended at once (%v)", name, c.end())
		}
	}
	return c, nil
}

// ask returns an error if the child is of no further use: [ErrMemory] if the child has passed the limit.
// The child watches its own memory too, but one long operation can hold up its whole runtime.
func (c *child) ask(ctx context.Context, request []byte, limit int64) (string, error) {
	var answer string
	done := make(chan error, 1)
	go func() {
		_, err := c.requests.Write(request)
		if err == nil {
			answer, err = readMessage(c.answers)
		}
		done <- err
	}()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return answer, err
		case <-ctx.Done():
			return "", ctx.Err()
		case <-ticker.C:
			if residentMemory(c.cmd.Process.Pid) > limit {
				return "", ErrMemory
			}
		}
	}
}

func (c *child) kill() { _ = c.cmd.Process.Kill() }

func (c *child) end() *os.ProcessState {
	c.kill()
	_ = c.cmd.Wait() // the state says the same
	return c.cmd.ProcessState
}
