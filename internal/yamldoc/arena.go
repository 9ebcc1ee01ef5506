package yamldoc

// arena hands out values from blocks, which spares the allocator, and takes the latest ones back.
type arena[T any] struct {
	blocks    [][]T
	blockSize int
	taken     int
}

// newArena returns an arena for a text of so many lines. Most lines hold one value, and the first key of an item two.
func newArena[T any](lines int) arena[T] { return arena[T]{blockSize: min(lines+lines/8+1, 128)} }

func (a *arena[T]) take() *T {
	block, i := a.taken/a.blockSize, a.taken%a.blockSize
	if block == len(a.blocks) {
		a.blocks = append(a.blocks, make([]T, a.blockSize))
	}
	a.taken++
	return &a.blocks[block][i]
}

// keepFirst takes back all values but the first count.
func (a *arena[T]) keepFirst(count int) {
	for ; a.taken > count; a.taken-- {
		last := a.taken - 1
		clear(a.blocks[last/a.blockSize][last%a.blockSize:][:1])
	}
}
