//go:build !linux || race

package sandbox

// residentMemory is not known here. Under the race detector, most of it would be the detector's.
func residentMemory(int) int64 { return 0 }
