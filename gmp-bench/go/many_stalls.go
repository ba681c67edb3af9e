package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// These have the values, and the reasons, of their namesakes in ../src/workloads.
const (
	fullHogs       = 500
	fullTimers     = 100
	arming         = 20 * time.Millisecond
	timersTogether = 5
	timerGap       = 10 * time.Millisecond
	cpuHogs        = 4
	blockers       = 500
	shortBlock     = 300 * time.Microsecond
	newGGap        = 2 * time.Millisecond
)

// A crowd is goroutines that each repeat a step until it is stopped.
type crowd struct {
	stopped atomic.Bool
	members sync.WaitGroup
}

func (c *crowd) add(count int, step neighbour) {
	c.members.Add(count)
	for range count {
		go func() {
			for !c.stopped.Load() {
				step()
			}
			c.members.Done()
		}()
	}
}

func (c *crowd) stop() {
	c.stopped.Store(true)
	c.members.Wait()
}

func hogBurst(timers int) metrics {
	var hogs crowd
	var all sync.WaitGroup
	all.Add(timers + 1)
	measure := func(result *time.Duration, since time.Time) {
		*result = time.Since(since)
		all.Done()
	}
	burstAt := time.Now().Add(arming)
	lateness := make([]time.Duration, timers)
	for number := range lateness {
		go func() {
			deadline := burstAt.Add(time.Duration(1+number/timersTogether) * timerGap)
			time.Sleep(time.Until(deadline))
			measure(&lateness[number], deadline)
		}()
	}
	time.Sleep(time.Until(burstAt))

	var wait time.Duration
	hogs.add(fullHogs*timers/fullTimers-1, spins)
	go measure(&wait, time.Now())
	hogs.add(1, spins)
	all.Wait()
	hogs.stop()
	result := ofLateness(lateness)
	result["new_wait"] = float64(wait)
	return result
}

func hogCPU(milliseconds int) metrics {
	var hogs crowd
	watch := startStopwatch()
	hogs.add(cpuHogs, spins)
	time.Sleep(time.Duration(milliseconds) * time.Millisecond)
	times := watch.perOp(1)
	hogs.stop()
	return metrics{"cpus_per_proc": times["cpu_per_op"] / times["time_per_op"] / float64(runtime.GOMAXPROCS(0))}
}

// shortBlocks spawns from a goroutine that comes back from a system call, which is the nearest thing
// to a plain thread. So a wait includes that goroutine's own wait for a P.
func shortBlocks(milliseconds int) metrics {
	var blocked crowd
	var calls atomic.Int64
	var waits []time.Duration
	start, runs := time.Now(), make(chan time.Duration)
	blocked.add(blockers, func() {
		sleepInKernel(shortBlock)
		calls.Add(1)
		runtime.Gosched()
	})
	for len(waits) == 0 || time.Since(start) < time.Duration(milliseconds)*time.Millisecond {
		due := time.Now().Add(newGGap)
		sleepInKernel(newGGap)
		go func() { runs <- time.Since(due) }()
		waits = append(waits, <-runs)
	}
	blocked.stop()
	result := ofLateness(waits)
	result["calls"] = float64(calls.Load()) / time.Since(start).Seconds()
	return result
}
