// Command sample-go takes one sample of Go's scheduler. It has the command line and the output of
// the Rust sample programs, except that it does not read the catalogue and so needs --size.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
)

const (
	usage         = "usage: sample-go ROW --size OPERATIONS [--procs N] [--backend go-declared]"
	warmUpDivisor = 10
)

// A workload performs size operations and panics if its result is wrong.
type workload func(size int) metrics

// workloads holds every row of the runtime suite. A nil one is served, or is not written for Go.
var workloads = map[string]workload{
	"spawn":               inGoroutine(spawn),
	"spawn_join":          inGoroutine(spawnJoin),
	"spawn_join_block_on": spawnJoin, // The main goroutine is the nearest thing to block_on.
	"spawn_remote":        nil,       // Only a goroutine can start a goroutine.
	"spawn_remote:8":      nil,
	"spawn_large":         nil, // A goroutine's stack grows only when it is used.
	"chain":               inGoroutine(chain),
	"skynet":              inGoroutine(skynet),
	"yield":               inGoroutine(yield),
	"fanout":              inGoroutine(fanout),
	"overload":            inGoroutine(overload),
	"hog:2":               tickerBeside(2, spins, nothing),
	"hog:4":               tickerBeside(4, spins, nothing),
	"hog:32":              tickerBeside(32, spins, nothing),
	"hog:500":             tickerBeside(500, spins, nothing),
	"hog_alloc:100":       tickerBeside(100, parsesAndFormats, allocates),
	"hog_print:32":        tickerBeside(32, computesAndPrints, prints),
	"hog_burst:500":       inGoroutine(hogBurst),
	"hog_cpu":             inGoroutine(hogCPU),
	"block_short:500":     inGoroutine(shortBlocks),
	"priority":            inGoroutine(urgentProbes),
	"block_flood":         nil, // Go has no jobs apart from goroutines.
	"light_load:ticks":    nil,
	"light_load:requests": nil,
	"block:2":             tickerBeside(2, sleeps, nothing),
	"block:16":            tickerBeside(16, sleeps, nothing),
	"block_declared:16":   tickerBeside(16, declaresItsSleep, nothing),
	"burst":               inGoroutine(burst),
	"sleep_short":         inGoroutine(shortSleeps),
	"timers":              inGoroutine(manySleeps),
	"timeout":             inGoroutine(timeouts),
	"echo":                inGoroutine(echo),
	"http":                nil,
	"http_serve":          nil,
	"http_mixed":          nil,
	"dropin_http":         nil,
	"dropin_spawn":        inGoroutine(spawnJoin),
	"dropin_mixed":        nil,
	"pingpong":            inGoroutine(pingpong),
	"rendezvous":          inGoroutine(rendezvous),
	"mpmc":                inGoroutine(mpmc),
	"select":              inGoroutine(selectAmongSenders),
	"mutex":               inGoroutine(mutex),
	"pipeline":            inGoroutine(pipeline),
	"wake":                inGoroutine(wake),
	"parked":              inGoroutine(parked),
	"parked_stackful":     inGoroutine(parked),
	"scale:gs":            nil,
	"scale:timers":        nil,
	"spawn_stackful":      inGoroutine(spawn),
	"yield_stackful":      inGoroutine(yield),
	"pingpong_stackful":   inGoroutine(pingpong),
	"skynet_stackful":     inGoroutine(skynet),
	"echo_stackful":       inGoroutine(echo),
	"spawn_closure":       inGoroutine(spawn),
	"pingpong_closure":    inGoroutine(pingpong),
	"idle":                inGoroutine(idle),
	"sysmon":              inGoroutine(sysmon),
	"schedules":           nil,
	"trace":               nil,
}

func inGoroutine(root workload) workload {
	return func(size int) metrics {
		result := make(chan metrics)
		go func() { result <- root(size) }()
		return <-result
	}
}

func fail(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "error: "+format+"\n", args...)
	os.Exit(1)
}

func main() {
	if len(os.Args) < 2 {
		fail("name a row\n%s", usage)
	}
	run, known := workloads[os.Args[1]]
	if !known {
		rows := slices.Sorted(maps.Keys(workloads))
		fail("unknown row `%s`; choose from: %s", os.Args[1], strings.Join(rows, ", "))
	}
	flags := flag.NewFlagSet("sample-go", flag.ExitOnError)
	procs := flags.Int("procs", 1, "GOMAXPROCS")
	size := flags.Int("size", 0, "how many operations to perform")
	backend := flags.String("backend", "", "go-declared, to block in an ordinary call")
	if flags.Parse(os.Args[2:]) != nil || flags.NArg() > 0 {
		fail("unexpected arguments %q\n%s", flags.Args(), usage)
	}
	if *procs < 1 || *size < 1 {
		fail("--procs and --size take positive numbers\n%s", usage)
	}
	sleep := sleepUndeclared
	if *backend == "go-declared" {
		sleep, neighboursSleep = sleepInKernel, sleepInKernel
	} else if *backend != "" {
		fail("unknown backend `%s`; choose from: go-declared", *backend)
	}

	if os.Args[1] != "hog_cpu" {
		keepToCPUs(*procs)
	}
	runtime.GOMAXPROCS(*procs)
	if os.Args[1] == "dropin_mixed" {
		var neighbours crowd
		neighbours.add(32, parsesAndFormats)
		neighbours.add(100, func() { sleep(sleepTime) })
	}
	if strings.Contains(os.Args[1], "http") || os.Args[1] == "dropin_mixed" {
		serveHTTP(sleep)
		return
	}
	if run == nil {
		fmt.Println("unsupported")
		return
	}
	// Memory left over from a warm-up would be used again, and escape the count.
	if !strings.HasPrefix(os.Args[1], "parked") {
		run(max(*size/warmUpDivisor, 1))
	}
	before := processCPUTime()
	result := run(*size)
	result["cpu_time"] = float64(processCPUTime() - before)
	if bytes, err := statusBytes("VmHWM"); err == nil {
		result["peak_memory"] = bytes
	}
	for _, name := range slices.Sorted(maps.Keys(result)) {
		fmt.Printf("%s %.4f\n", name, result[name])
	}
}
