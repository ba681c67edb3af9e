package main

import (
	"runtime"
	"time"
)

const (
	crowdPerProbe = 100
	crowdJob      = 100 * time.Microsecond
)

// urgentProbes times goroutines that start and yield once, behind a crowd that is always ready.
func urgentProbes(probes int) metrics {
	var workers crowd
	workers.add(probes*crowdPerProbe, func() {
		for began := time.Now(); time.Since(began) < crowdJob; {
		}
		runtime.Gosched()
	})
	var waits []time.Duration
	runs := make(chan time.Duration)
	for range probes {
		sleepInKernel(newGGap)
		spawned := time.Now()
		go func() {
			runtime.Gosched()
			runs <- time.Since(spawned)
		}()
		waits = append(waits, <-runs)
	}
	workers.stop()
	return ofLateness(waits)
}
