package yamldoc

// arena hands out values from blocks, which spares the allocator, and takes the latest ones back.
type arena[T any] struct {
	blocks []*[blockSize]T
	taken  int
}

// blockSize is small because most documents are, and the rest of their last block is wasted.
// Seven nodes or entries fill one of the allocator's size classes.
const blockSize = 7

func (a *arena[T]) take() *T {
	block, i := a.taken/blockSize, a.taken%blockSize
	if block == len(a.blocks) {
		a.blocks = append(a.blocks, new([blockSize]T))
	}
	a.taken++
	return &a.blocks[block][i]
}

// keepFirst takes back all values but the first count.
func (a *arena[T]) keepFirst(count int) {
	for ; a.taken > count; a.taken-- {
		last := a.taken - 1
		clear(a.blocks[last/blockSize][last%blockSize:][:1])
	}
}
