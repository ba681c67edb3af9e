package main

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// These have the values, and the reasons, of their namesakes in ../src/workloads.
const (
	tick           = time.Millisecond
	sleepTime      = 10 * time.Millisecond
	burstSleep     = 100 * time.Millisecond
	overloadRounds = 25_000_000
)

// A neighbour is one step of a goroutine that holds its thread beside the ticker.
type neighbour func()

func spins() {}

// rawSleep makes a raw call, of which the scheduler knows nothing. Its preemption signal cuts the
// call short, so Go never starves the ticker.
func rawSleep(length time.Duration) {
	left := syscall.NsecToTimespec(int64(length))
	syscall.RawSyscall(syscall.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&left)), 0, 0)
}

func sleeps() { rawSleep(sleepTime) }

func declaresItsSleep() { sleepInKernel(sleepTime) }

func sleepInKernel(length time.Duration) {
	left := syscall.NsecToTimespec(int64(length))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

func tickerBeside(count int, step neighbour) workload {
	return inGoroutine(func(ticks int) metrics {
		var stop atomic.Bool
		var neighbours sync.WaitGroup
		neighbours.Add(count)
		lateness := make([]time.Duration, ticks)
		start := time.Now()
		for range count {
			go func() {
				for !stop.Load() {
					step()
				}
				neighbours.Done()
			}()
		}
		woke := start
		for index := range lateness {
			deadline := start.Add(time.Duration(index+1) * tick)
			if woke.Before(deadline) {
				time.Sleep(time.Until(deadline))
				woke = time.Now()
			}
			lateness[index] = woke.Sub(deadline)
		}
		stop.Store(true)
		neighbours.Wait()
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
