// Adds an access from C to go_touches.go.
package main

// static __attribute__((noinline)) int load(volatile char *byte) { return *byte; }
import "C"
import "unsafe"

func init() {
	foreign = func() {
		drop("from_c", onHeap)
		sink += int(C.load((*C.char)(unsafe.Pointer(&onHeap[len(onHeap)/2]))))
	}
}
