package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// These have the values, and the reasons, of their namesakes in ../src/workloads.
const (
	longSleep     = time.Minute
	chainsPerProc = 8
)

// countSwitches waits $1 seconds, and prints how often its parent's threads leave their CPUs in the
// next $2. A goroutine that did the counting would itself wake the runtime.
const countSwitches = `set -e
count() { awk '/ctxt_switches/ { sum += $2 } END { print sum }' /proc/$PPID/task/*/status; }
sleep "$1"; before=$(count); sleep "$2"; after=$(count); echo $((after - before))`

func idle(milliseconds int) metrics {
	window := time.Duration(milliseconds) * time.Millisecond
	var stage atomic.Int32
	started := make(chan struct{})
	go func() {
		stage.Add(1)
		close(started)
		time.Sleep(2*window + longSleep)
		stage.Add(1)
	}()
	<-started
	seconds := func(length time.Duration) string { return fmt.Sprintf("%f", length.Seconds()) }
	output := must(exec.Command("sh", "-c", countSwitches, "sh", seconds(window/2), seconds(window)).Output())
	var wakeups float64
	must(fmt.Sscan(string(output), &wakeups))
	check(int(stage.Load()), 1)
	return metrics{"wakeups": wakeups}
}

// sysmon is checked by its WaitGroup, which hangs if a chain breaks.
func sysmon(milliseconds int) metrics {
	var stop atomic.Bool
	var chains sync.WaitGroup
	var link func()
	link = func() {
		if stop.Load() {
			chains.Done()
		} else {
			go link()
		}
	}
	// Go's sysmon has no name, but it is the first thread that the runtime starts.
	thread := threadIDs()[1]
	for range runtime.GOMAXPROCS(0) * chainsPerProc {
		chains.Add(1)
		go link()
	}
	start, before := time.Now(), cpuTimeOf(thread)
	time.Sleep(time.Duration(milliseconds) * time.Millisecond)
	share := float64(cpuTimeOf(thread)-before) / float64(time.Since(start))
	stop.Store(true)
	chains.Wait()
	return metrics{"sysmon_cpu": share}
}

// threadIDs lists this process's threads, oldest first.
func threadIDs() []string {
	directory := must(os.Open("/proc/self/task"))
	defer directory.Close()
	return must(directory.Readdirnames(0))
}

func cpuTimeOf(thread string) time.Duration {
	figures := must(os.ReadFile("/proc/self/task/" + thread + "/schedstat"))
	return must(time.ParseDuration(strings.Fields(string(figures))[0] + "ns"))
}
