// Reads memory through each kind of holder, after dropping its pages. The comment on an access has
// the holder that it should get.
package main

import (
	"runtime/debug"
	"syscall"
	"unsafe"
)

const (
	page  = 4096
	count = 3 * page / 8
)

type (
	Block  struct{ cells [count]int }
	Series []int
	Owner  struct {
		id    int
		marks []int
	}
	Shape interface{ Area() int }
	Shop  struct {
		prices []int
		series Series
		blocks []*Block
		owners []Owner
		head   *Owner
		text   string
		shape  Shape
		byID   map[int]*Block
		fresh  map[int]int
	}
)

var (
	history []int
	shared  *Shop
	sink    int
	middle  = count / 2
)

//go:noinline
func drop(at *int) {
	start := uintptr(unsafe.Pointer(at)) &^ (page - 1)
	syscall.RawSyscall(syscall.SYS_MADVISE, start, page, syscall.MADV_DONTNEED)
}

//go:noinline
func series() []int {
	values := make([]int, count)
	drop(&values[middle])
	return values
}

//go:noinline
func block() *Block {
	made := new(Block)
	drop(&made.cells[middle])
	return made
}

//go:noinline
func (b *Block) Area() int {
	return b.cells[middle] // holder: shop.shape
}

//go:noinline
func read(shop *Shop) {
	sink += shop.prices[middle]               // holder: shop.prices
	sink += shop.series[middle]               // holder: shop.series
	sink += shop.blocks[sink&1].cells[middle] // holder: shop.blocks
	sink += shop.owners[sink&1].marks[middle] // holder: shop.owners[].marks
	sink += shop.head.marks[middle]           // holder: shop.head.marks
	sink += int(shop.text[8*middle])          // holder: shop.text
	sink += shop.byID[1].cells[middle]        // holder: shop.byID
	sink += history[middle]                   // holder: history
	sink += shared.prices[middle]             // holder: shared.prices
	sink += shop.shape.Area()
	for i := 0; i < 1000; i++ {
		shop.fresh[i*sink+i] = i // holder: shop.fresh
	}
}

//go:noinline
func peek(values []int) int {
	return values[middle] // holder: early
}

//go:noinline
func poke(values []int) {
	values[middle] = 0 // holder: late
}

// The second slice gets the stack slot of the first, which DWARF leaves there.
//
//go:noinline
func takeTurns() {
	early := make([]int, middle+count/2)
	drop(&early[middle])
	sink += peek(early)
	late := make([]int, middle+count/2)
	drop(&late[middle])
	poke(late)
}

// It is too large for registers, so that each result arrives in the same place on the stack.
type Sheet struct {
	cells []int
	notes [2]int
}

//go:noinline
func sheet() Sheet {
	return Sheet{cells: series()}
}

//go:noinline
func twoResults() {
	first := sheet().cells
	second := sheet().cells
	sink += first[middle]  // holder: first
	sink += second[middle] // holder: second
}

//go:noinline
func newShop() *Shop {
	bytes := series()
	text := (*[8 * count]byte)(unsafe.Pointer(&bytes[0]))[:]
	return &Shop{
		prices: series(),
		series: series(),
		blocks: []*Block{block(), block()},
		owners: []Owner{{0, series()}, {1, series()}},
		head:   &Owner{2, series()},
		text:   *(*string)(unsafe.Pointer(&text)),
		shape:  block(),
		byID:   map[int]*Block{1: block()},
		fresh:  make(map[int]int, 100000),
	}
}

func main() {
	debug.SetGCPercent(-1)
	history = series()
	shared = &Shop{prices: series()}
	read(newShop())
	takeTurns()
	twoResults()
}
