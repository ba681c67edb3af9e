package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// These have the values, and the reasons, of their namesakes in ../src/workloads.
const (
	tick           = time.Millisecond
	sleepTime      = 10 * time.Millisecond
	burstSleep     = 100 * time.Millisecond
	tickBytes      = 16 << 10
	roundsPerLine  = 5_000
	overloadRounds = 25_000_000
)

// A neighbour is one step of a goroutine that holds its thread beside the ticker.
type neighbour func()

func spins() {}

func nothing() {}

func parsesAndFormats() {
	var records [][]string
	for number := range 50 {
		var record []string
		for field := range strings.SplitSeq(fmt.Sprintf("%d %s", number, strings.Repeat("x", number*40)), " ") {
			record = append(record, strings.Clone(field))
		}
		records = append(records, record)
	}
	check(must(strconv.Atoi(records[49][0])), 49)
}

// allocated keeps the ticker's buffer off its stack.
var allocated []byte

func allocates() { allocated = make([]byte, tickBytes) }

// output stands for standard output, which has the sample's figures. It has the same lock.
var output = must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))

func computesAndPrints() { must(fmt.Fprintln(output, compute(1, roundsPerLine))) }

func prints() { must(fmt.Fprintln(output, "tick")) }

// rawSleep makes a raw call, of which the scheduler knows nothing. Its preemption signal cuts the
// call short, so Go never starves the ticker.
func rawSleep(length time.Duration) {
	left := syscall.NsecToTimespec(int64(length))
	syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&left)), 0, 0)
}

// neighboursSleep is an ordinary call for go-declared.
var neighboursSleep = rawSleep

func sleeps() { neighboursSleep(sleepTime) }

func declaresItsSleep() { sleepInKernel(sleepTime) }

func sleepInKernel(length time.Duration) {
	left := syscall.NsecToTimespec(int64(length))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func tickerBeside(count int, step neighbour, workOfTick func()) workload {
	return inGoroutine(func(ticks int) metrics {
		var neighbours crowd
		lateness := make([]time.Duration, ticks)
		start := time.Now()
		neighbours.add(count, step)
		woke := start
		for index := range lateness {
			deadline := start.Add(time.Duration(index+1) * tick)
			if woke.Before(deadline) {
				time.Sleep(time.Until(deadline))
				workOfTick()
				woke = time.Now()
			}
			lateness[index] = woke.Sub(deadline)
		}
		neighbours.stop()
		return ofLateness(lateness)
	})
}

// burst declares its calls, as every ordinary call in Go does.
func burst(count int) metrics {
	start := time.Now()
	check(sumInParallel(make([]int, count), func(int) int {
		sleepInKernel(burstSleep)
		return 1
	}), count)
	return metrics{"total_time": float64(time.Since(start))}
}

func overloadJob() int { return compute(1, overloadRounds) }

var overloadResult = sync.OnceValue(overloadJob)

func overload(jobs int) metrics {
	start := time.Now()
	sum := sumInParallel(make([]int, jobs), func(int) int { return overloadJob() })
	elapsed := time.Since(start)
	// Go keeps its threads, so the last count is the highest.
	threads := len(threadIDs())
	check(sum, overloadResult()*jobs)
	return metrics{"throughput": float64(jobs) / elapsed.Seconds(), "peak_threads": float64(threads)}
}
