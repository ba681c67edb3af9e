package main

import (
	"runtime"
	"sync"
	"time"
)

// These have the values, and the reasons, of their namesakes in ../src/workloads.
const (
	capacity         = 128
	senders          = 4
	lockers          = 8
	pipelineCapacity = 16
	stageRounds      = 25_000
	distinctItems    = 8
	wakePeriod       = time.Millisecond
)

func pingpong(trips int) metrics {
	return roundTrips(trips, 1)
}

func rendezvous(trips int) metrics {
	return roundTrips(trips, 0)
}

func roundTrips(trips, capacity int) metrics {
	ping, pong := make(chan int, capacity), make(chan int, capacity)
	go func() {
		for range trips {
			pong <- <-ping + 1
		}
	}()
	watch := startStopwatch()
	ball := 0
	for range trips {
		ping <- ball
		ball = <-pong
	}
	check(ball, trips)
	return watch.perOp(trips)
}

func sendShare(values chan<- int, share, each int) {
	for value := share * each; value < (share+1)*each; value++ {
		values <- value + 1
	}
}

func sumUpTo(last int) int {
	return last * (last + 1) / 2
}

func mpmc(size int) metrics {
	each := (size + senders - 1) / senders
	values := make(chan int, capacity)
	watch := startStopwatch()
	for share := range senders {
		go sendShare(values, share, each)
	}
	check(sumInParallel(make([]int, senders), func(int) (sum int) {
		for range each {
			sum += <-values
		}
		return sum
	}), sumUpTo(each*senders))
	return watch.perOp(each * senders)
}

func selectAmongSenders(size int) metrics {
	each := (size + senders - 1) / senders
	watch := startStopwatch()
	var from [senders]chan int
	for share := range from {
		from[share] = make(chan int, capacity)
		go sendShare(from[share], share, each)
	}
	sum := 0
	for range each * senders {
		var value int
		select {
		case value = <-from[0]:
		case value = <-from[1]:
		case value = <-from[2]:
		case value = <-from[3]:
		}
		sum += value
	}
	check(sum, sumUpTo(each*senders))
	return watch.perOp(each * senders)
}

func mutex(size int) metrics {
	each := (size + lockers - 1) / lockers
	var counter struct {
		sync.Mutex
		count int
	}
	watch := startStopwatch()
	sumInParallel(make([]int, lockers), func(int) int {
		for range each {
			counter.Lock()
			counter.count++
			counter.Unlock()
		}
		return 0
	})
	check(counter.count, each*lockers)
	return watch.perOp(each * lockers)
}

func stage(input int) int {
	return compute(uint64(input+1), stageRounds)
}

func pipeline(items int) metrics {
	var expected [distinctItems]int
	for item := range expected {
		expected[item] = stage(stage(item))
	}
	halfDone := make(chan int, pipelineCapacity)
	watch := startStopwatch()
	go func() {
		for item := range items {
			halfDone <- stage(item % distinctItems)
		}
	}()
	for item := range items {
		check(stage(<-halfDone), expected[item%distinctItems])
	}
	return watch.perOp(items)
}

// wake sends from a goroutine that has a thread to itself, the nearest thing to a plain thread.
func wake(wakes int) metrics {
	sent := make(chan time.Duration, wakes)
	start := time.Now()
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for range wakes {
			time.Sleep(wakePeriod)
			sent <- time.Since(start)
		}
	}()
	lateness := make([]time.Duration, wakes)
	for index := range lateness {
		at := <-sent
		lateness[index] = time.Since(start) - at
	}
	return ofLateness(lateness)
}

// parked is checked by its WaitGroups: each goroutine needs one value to end.
func parked(goroutines int) metrics {
	values := make(chan int, capacity)
	var arrived, left sync.WaitGroup
	arrived.Add(goroutines)
	left.Add(goroutines)
	wait := func() {
		arrived.Done()
		<-values
		left.Done()
	}
	before := footprint()
	for range goroutines {
		go wait()
	}
	arrived.Wait()
	used := max(footprint()-before, 0)
	for value := range goroutines {
		values <- value
	}
	left.Wait()
	return metrics{"memory_per_g": used / float64(goroutines)}
}
