package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// metrics are named figures, in the units that the catalogue gives them.
type metrics map[string]float64

// A stopwatch measures wall-clock time and the whole process's CPU time.
type stopwatch struct {
	cpu  time.Duration
	wall time.Time
}

func startStopwatch() stopwatch {
	return stopwatch{cpu: processCPUTime(), wall: time.Now()}
}

func (s stopwatch) perOp(ops int) metrics {
	return metrics{
		"time_per_op": float64(time.Since(s.wall)) / float64(ops),
		"cpu_per_op":  float64(processCPUTime()-s.cpu) / float64(ops),
	}
}

// ofLateness gives percentiles by nearest rank. A sleep that ended early is a wrong result.
func ofLateness(lateness []time.Duration) metrics {
	slices.Sort(lateness)
	if lateness[0] < 0 {
		panic("a sleep ended early")
	}
	percentile := func(percent int) float64 {
		return float64(lateness[(len(lateness)*percent+99)/100-1])
	}
	return metrics{
		"lateness_p50": percentile(50),
		"lateness_p99": percentile(99),
		"lateness_max": percentile(100),
	}
}

func processCPUTime() time.Duration {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		panic(err)
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// statusBytes gives one of the kernel's figures for this process's memory.
func statusBytes(field string) (float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024, err
}

// footprint gives the bytes that this process has resident now, and those of its page tables.
func footprint() float64 {
	return must(statusBytes("VmRSS")) + must(statusBytes("VmPTE"))
}
