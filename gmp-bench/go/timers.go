package main

import (
	"runtime"
	"time"
)

// These have the values, and the reasons, of their namesakes in ../src/workloads.
const (
	shortSleep   = 100 * time.Microsecond
	spacing      = 5 * time.Microsecond
	stride       = 7919
	neverReached = time.Minute
)

// sleepUntil returns how late it woke.
func sleepUntil(deadline time.Time) time.Duration {
	time.Sleep(time.Until(deadline))
	return time.Since(deadline)
}

func shortSleeps(count int) metrics {
	lateness := make([]time.Duration, count)
	for index := range lateness {
		lateness[index] = sleepUntil(time.Now().Add(shortSleep))
	}
	return ofLateness(lateness)
}

func manySleeps(count int) metrics {
	lateness := make([]time.Duration, count)
	first := time.Now().Add(spacing * time.Duration(count))
	check(sumInParallel(make([]int, count), func(index int) int {
		lateness[index] = sleepUntil(first.Add(spacing * time.Duration(index*stride%count)))
		return 1
	}), count)
	return ofLateness(lateness)
}

// timeouts resets one timer for each goroutine, as Go's own deadlines do, so it allocates nothing.
func timeouts(size int) metrics {
	return shareAmongGoroutines(size, func(times int) (inTime int) {
		timer := time.AfterFunc(neverReached, func() {})
		for range times {
			timer.Reset(neverReached)
			runtime.Gosched()
			if timer.Stop() {
				inTime++
			}
		}
		return inTime
	})
}
