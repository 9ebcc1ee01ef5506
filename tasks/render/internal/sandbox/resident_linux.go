//go:build !race

package sandbox

import (
	"fmt"
	"os"
)

// residentMemory returns how many bytes of its own a process has in memory, or 0 if that is not known.
func residentMemory(pid int) int64 {
	var mapped, resident, shared int64
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if _, err := fmt.Sscan(string(text), &mapped, &resident, &shared); err != nil {
		return 0
	}
	return (resident - shared) * int64(os.Getpagesize())
}
