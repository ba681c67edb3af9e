package main

import (
	"math/bits"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// keepToCPUs keeps the process to the first count of its CPUs. Go counts them as it starts, so the
// program is started again.
func keepToCPUs(count int) {
	if runtime.NumCPU() <= count {
		return
	}
	runtime.LockOSThread()
	var allowed, kept [16]uint64
	call := func(number uintptr, set *[16]uint64) {
		if _, _, errno := syscall.RawSyscall(number, 0, unsafe.Sizeof(*set), uintptr(unsafe.Pointer(set))); errno != 0 {
			fail("cannot choose CPUs: %v", errno)
		}
	}
	call(syscall.SYS_SCHED_GETAFFINITY, &allowed)
	for index, word := range allowed {
		for ; word != 0 && count > 0; count-- {
			lowest := uint64(1) << bits.TrailingZeros64(word)
			kept[index] |= lowest
			word &^= lowest
		}
	}
	call(syscall.SYS_SCHED_SETAFFINITY, &kept)
	fail("cannot start again: %v", syscall.Exec(must(os.Executable()), os.Args, os.Environ()))
}
