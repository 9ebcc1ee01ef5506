package pkgupdate

import "testing"

func TestHeapGrowth(t *testing.T) {
	for liveMiB, want := range map[uint64]int{128: 100, 832: 100, 1024: 62, 1400: 25, 8000: 25} {
		if got := growthPercent(liveMiB << 20); got != want {
			t.Errorf("%d MiB may grow by %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
