// Makes page faults in Go's heap and stacks, as heap_touch.h does. Each prints a label and its page.
// The label is that of the "site:" comment on the user's line.
package main

import (
	"encoding/binary"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
	"unsafe"
)

const page = 4096

type pages [3 * page]byte

var (
	global  pages
	onHeap  *pages
	garbage []*pages
	sink    int
	foreign = func() {}
)

// drop makes the next access to the middle byte fault.
//
//go:noinline
func drop(label string, memory *pages) {
	start := uintptr(unsafe.Pointer(&memory[len(memory)/2])) &^ (page - 1)
	syscall.RawSyscall(syscall.SYS_MADVISE, start, page, syscall.MADV_DONTNEED)
	println(label, start)
}

func middle(memory *pages) byte {
	return memory[len(memory)/2] // site: inlined
}

//go:noinline
func ownLocal() {
	var local pages
	drop("own_local", &local)
	local[len(local)/2+sink&1] = 1 // site: own_local
	sink += int(local[sink&7])
}

//go:noinline
func descend(depth int, isDeep bool, memory *pages) {
	if depth > 0 {
		descend(depth-1, isDeep, memory)
	} else if isDeep {
		sink += int(memory[len(memory)/2]) // site: deep_local
	} else {
		sink -= int(memory[len(memory)/2]) // site: callers_local
	}
}

//go:noinline
func lend(label string, depth int) {
	var lent pages
	drop(label, &lent)
	descend(depth, depth > 100, &lent)
}

// With room made, no stack is copied between a drop and its access.
//
//go:noinline
func grow(depth int) {
	var room [1 << 15]byte
	room[sink&15] = 1
	if depth > 0 {
		grow(depth - 1)
	}
	sink += int(room[sink&7])
}

//go:noinline
func crash(nowhere *int) {
	*nowhere = 1 // line: crash
}

//go:noinline
func survive() {
	defer func() {
		recover()
		drop("panicking", onHeap)
		sink += int(onHeap[len(onHeap)/2]) // site: panicking
	}()
	crash(nil)
}

func work(done chan bool) {
	grow(8)
	onHeap = new(pages)
	drop("global", &global)
	sink += int(global[len(global)/2]) // site: global
	drop("inlined", onHeap)
	sink += int(middle(onHeap))
	drop("library", onHeap)
	sink += int(binary.BigEndian.Uint64(onHeap[len(onHeap)/2:])) // site: library
	drop("called", onHeap)
	copy(global[:], onHeap[len(onHeap)/2:][:1+sink&7]) // site: called
	ownLocal()
	lend("callers_local", 3)
	lend("deep_local", 2000)
	survive()
	foreign()
	done <- true
}

//go:noinline
func clock() {
	for i := 0; i < 500000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func scatter(values []int) {
	for i := 0; i < 4<<20; i++ {
		values[i*40503%len(values)]++
	}
}

func main() {
	debug.SetGCPercent(-1)
	if _, isTimed := syscall.Getenv("TIMED"); isTimed {
		clock()
		scatter(make([]int, 1<<20))
		return
	}
	done := make(chan bool)
	go work(done)
	<-done
	for i := 0; i < 1000; i++ {
		garbage = append(garbage, new(pages)) // line: allocate
	}
	runtime.KeepAlive(garbage)
}
