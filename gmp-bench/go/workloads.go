package main

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"
)

// These have the values, and the reasons, of their namesakes in ../src/workloads.
const (
	batchSize    = 10_000
	children     = 10
	yielders     = 200
	fewestRounds = 5_000.0
	mostRounds   = 1_000_000.0
)

func check(got, want int) {
	if got != want {
		panic(fmt.Sprintf("the result is %d, not %d", got, want))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sumInParallel runs part in one goroutine for each slot of results, and adds up what they
// return. Go has no join handles, and a WaitGroup over a slice is quicker than channels.
func sumInParallel(results []int, part func(index int) int) (sum int) {
	var group sync.WaitGroup
	group.Add(len(results))
	for index := range results {
		go func() {
			results[index] = part(index)
			group.Done()
		}()
	}
	group.Wait()
	for _, result := range results {
		sum += result
	}
	return sum
}

// spawn is checked by its WaitGroup, which hangs or panics on a wrong count.
func spawn(size int) metrics {
	var latch sync.WaitGroup
	countDown := func() { latch.Done() }
	watch := startStopwatch()
	for left := size; left > 0; left -= batchSize {
		batch := min(left, batchSize)
		latch.Add(batch)
		for range batch {
			go countDown()
		}
		latch.Wait()
	}
	return watch.perOp(size)
}

func spawnJoin(size int) metrics {
	results := make([]int, batchSize)
	watch := startStopwatch()
	for left := size; left > 0; left -= batchSize {
		batch := min(left, batchSize)
		clear(results)
		check(sumInParallel(results[:batch], func(index int) int { return index + 1 }), batch*(batch+1)/2)
	}
	return watch.perOp(size)
}

func chain(size int) metrics {
	end := make(chan struct{})
	// One closure serves every link, so that a link allocates nothing.
	linksLeft := size
	var link func()
	link = func() {
		if linksLeft--; linksLeft == 0 {
			close(end)
		} else {
			go link()
		}
	}
	watch := startStopwatch()
	go link()
	<-end
	check(linksLeft, 0)
	return watch.perOp(size)
}

func skynet(leaves int) metrics {
	if math.Pow10(int(math.Round(math.Log10(float64(leaves))))) != float64(leaves) {
		fail("skynet's size must be a power of ten")
	}
	watch := startStopwatch()
	check(skynetNode(0, leaves), leaves*(leaves-1)/2)
	return watch.perOp(leaves)
}

func skynetNode(firstLeaf, leaves int) int {
	if leaves == 1 {
		return firstLeaf
	}
	each := leaves / children
	return sumInParallel(make([]int, children), func(child int) int {
		return skynetNode(firstLeaf+child*each, each)
	})
}

func yield(size int) metrics {
	return shareAmongGoroutines(size, func(times int) (resumed int) {
		for ; resumed < times; resumed++ {
			runtime.Gosched()
		}
		return resumed
	})
}

// shareAmongGoroutines times size operations. Each goroutine is told how many are its share, and
// returns how many it did.
func shareAmongGoroutines(size int, part func(times int) int) metrics {
	each := (size + yielders - 1) / yielders
	watch := startStopwatch()
	done := sumInParallel(make([]int, yielders), func(int) int { return part(each) })
	check(done, each*yielders)
	return watch.perOp(done)
}

func fanout(jobs int) metrics {
	start := time.Now()
	expected := 0
	for index := range jobs {
		expected += job(index)
	}
	serial := time.Since(start)

	watch := startStopwatch()
	check(sumInParallel(make([]int, jobs), job), expected)
	speedup := float64(serial) / float64(time.Since(watch.wall))
	result := watch.perOp(jobs)
	result["speedup"] = speedup
	result["efficiency"] = speedup / float64(runtime.GOMAXPROCS(0))
	return result
}

func job(index int) int {
	position := float64(index*61%100) / 99
	rounds := fewestRounds * math.Pow(mostRounds/fewestRounds, position)
	return compute(uint64(index+1), int(rounds))
}

//go:noinline
func compute(state uint64, rounds int) int {
	for range rounds {
		state ^= state << 13
		state ^= state >> 7
		state ^= state << 17
	}
	return int(state >> 32)
}
