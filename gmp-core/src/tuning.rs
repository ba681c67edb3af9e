//! The constants that trade one cost against another, in all three libraries.
//!
//! Each says how it was chosen: `From` names the source of a value that was copied, `So` gives the
//! reasoning behind one that was worked out, and `Judged` marks a round number that nothing finer
//! has been tried against. Bit layouts and the numbers that a protocol fixes stay with their code,
//! as do the factors by which a buffer or a back-off grows.

use crate::units::Nanos;
use std::time::Duration;

const US: Nanos = 1_000;
const MS: Nanos = 1_000_000;
const SECOND: Nanos = 1_000_000_000;

// Defaults that a program can change

/// How long a G may compute while other work waits. From Go.
pub const TIME_SLICE: Nanos = 10 * MS;
/// How long a spare M stays parked before it ends. From tokio's blocking pool.
pub const THREAD_KEEP_ALIVE: Nanos = 10 * SECOND;
/// The most Ms. From Go.
pub const MAX_THREADS: usize = 10_000;
/// A stackful G's stack. So ordinary code fits, and a million take 320 GB of address space.
pub const STACK_SIZE: usize = 256 << 10;
/// The size at which a trace stops, in bytes. Judged.
pub const TRACE_SIZE: u64 = 250_000_000;
/// How long an HTTP client has to send a request's head. From hyper.
pub const HTTP_HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// How long an HTTP transfer may make no progress. From nginx.
pub const HTTP_STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// How long an HTTP server's shutdown waits for requests. From Kubernetes' grace period.
pub const HTTP_SHUTDOWN_GRACE: Duration = Duration::from_secs(30);

// Queues

/// The slots of a bounded local queue, at most 256, and of Chase-Lev's first buffer. From Go.
pub const RING_SLOTS: usize = 256;
/// Spins after a lost steal. So the ring's cache line has time to go to its owner and back.
pub const SPINS_AFTER_LOST_STEAL: u32 = 8;
/// The most shards of the global queue, which has one for each P. So a look at all of them stays shorter
/// than a steal pass.
pub const GLOBAL_SHARDS: usize = 16;
/// The room that a shard of the global queue never gives back. So 32 overflows of a ring allocate nothing.
pub const GLOBAL_KEPT_SLOTS: usize = 4096;
/// The global queue shrinks when under one slot in this many is used, and is then half full. So a
/// length that swings about does not reallocate.
pub const GLOBAL_SPARSE: usize = 8;

// Picking a G

/// Picks between periodic checks: a prime, which no cycle of a program falls into step with.
/// From Go.
pub const CHECK_INTERVAL: u32 = 61;
/// One periodic check in this many begins at the next shard in turn, not the P's own, and serves the oldest
/// local G as well. So a tree of Gs that has overflowed mostly stays on its core.
pub const FULL_CHECK_INTERVAL: u32 = 8;
/// Picks from `runnext` in a row. So a request and its reply stay in cache, for about a microsecond.
pub const RUNNEXT_LIMIT: u32 = 16;
/// New Gs that are queued behind this many go first. So a small program runs in the order of its spawns.
pub const DEEP_QUEUE: usize = 32;
/// Sysmon ticks after which slow Gs in `runnext` give way. Judged.
pub const RUNNEXT_TICKS: u32 = 4;
/// A P's Gs are slow if it makes fewer periodic checks than this in a tick. So it picks under 2,000
/// Gs in a millisecond, and each takes ten times as long as one that only passes a message on.
pub const SLOW_CHECKS_PER_TICK: u32 = 32;
/// Sysmon ticks between resuming two suspended Gs. So Gs that yield keep at least half of a P.
pub const TICKS_PER_RESUME: u32 = 10;
/// The most Gs taken from the global queue at once: half of a ring. From Go.
pub const GLOBAL_BATCH: usize = RING_SLOTS / 2;
/// How long a P may run High Gs alone while others wait. So those keep about a tenth of its time.
pub const NORMAL_WAIT: Nanos = 9 * MS;
/// How long it may pass over Low Gs for Normal ones. So they keep about a twentieth.
pub const LOW_WAIT: Nanos = 19 * MS;
/// How long Gs that were passed over then go first. Judged.
pub const PRIORITY_TURN: Nanos = MS;
/// A turn that overruns lengthens the next wait by up to this factor. So a whole slice is made up for.
pub const MOST_TURN_OVERRUN: u64 = 10;
/// Operations in one run of a G before it has to yield. From tokio.
pub const BUDGET: u32 = 128;
/// A run that goes on for this long on a spent budget gets a new one. So a G that does mean to yield
/// can first poll ten thousand futures, at 100 ns each.
pub const SPENT_BUDGET_LIMIT: Nanos = MS;
/// The same in a deterministic runtime, as a count of refusals. So it does not go by the real time.
pub const SPENT_BUDGET_REFUSALS: i32 = 10_000;
/// How often a thread in `.wait()` yields for its budget. So the two thread switches cost about 1%.
pub const WAIT_YIELD_INTERVAL: Nanos = MS;

// Spinning, stealing and parking

/// A spinner's passes over the other Ps. So it spins about as long as a parked thread takes to wake.
pub const SPIN_PASSES: u32 = 8;
/// The same, under the drop-in for tokio. From tokio, whose users would see more as CPU time.
pub const DROP_IN_SPIN_PASSES: u32 = 1;
/// The pause between passes. So the cache miss that each look costs a busy P stays rare.
pub const PASS_PAUSE: Nanos = 3 * US;
/// A timer this close is awaited by spinning. So it hides the time that an idle core takes to wake.
pub const TIMER_LEAD: Nanos = 30 * US;
/// An M spins neither towards the end of a sleep this long, nor after it. So what spinning saves is
/// under 2% of the sleep.
pub const LONG_SLEEP: Nanos = 2 * MS;
/// An M that works for longer than this after a long sleep spins as usual. So that adds at most 5%.
pub const LIGHT_WORK: Nanos = 500 * US;
/// How long a thread in `.wait()` spins while a P is idle. So a peer that has to be woken can answer.
pub const WAIT_SPIN: Nanos = 50 * US;
/// The most waits in a row that do not spin, after spins that caught no wake. So such spins add under a
/// microsecond to the average wait.
pub const MOST_WAITS_WITHOUT_SPIN: u32 = 64;
/// Spinners that one with Gs to spare starts, at a system call each. So their number doubles.
pub const EXTRA_SPINNERS: usize = 2;
/// How long a G stays in `runnext` before another P may take it. From Go.
pub const RUNNEXT_GRACE: Nanos = 3 * US;
/// How long after its last use a `runnext` slot is still watched. Judged.
pub const RUNNEXT_WATCHED_FOR: Nanos = 200 * US;
/// The watcher's first interval, which then doubles. Judged.
pub const FIRST_WATCH: Nanos = 50 * US;
/// The watcher's longest interval. So its looks cost about 1% of a core.
pub const LONGEST_WATCH: Nanos = 800 * US;
/// A P that takes fewer Gs than this from elsewhere is following a producer too closely. Judged.
pub const SMALL_BATCH: usize = 32;
/// The wait after such a batch. So the producer queues over a hundred Gs meanwhile.
pub const REFILL_GAP: Nanos = 5 * US;
/// A steal should keep the thief busy for this long. So it outweighs the cache misses of moving Gs.
pub const WORTHWHILE_STEAL: Nanos = 10 * US;
/// The back-off after a steal that was not worthwhile, which then doubles. Judged.
pub const FIRST_STEAL_BACKOFF: Nanos = 2_500;
/// The longest back-off. So a G waits about as long for a thief as for a parked thread.
pub const LONGEST_STEAL_BACKOFF: Nanos = 40 * US;

// Sysmon and preemption

/// The usual time between rounds. So sysmon takes under 2% of a core.
pub const SYSMON_ROUND: Nanos = MS;
/// The time between rounds after a blocked M was found. Judged. Go's is 20 µs.
pub const QUICK_ROUND: Nanos = 25 * US;
/// The least time from the end of a round to the next. So an M that sysmon has woken on its own core can
/// run.
pub const LEAST_SYSMON_SLEEP: Nanos = 5 * US;
/// The same, while a P waits for a new thread. So the thread can start, and sysmon does not take its core.
pub const SLEEP_FOR_NEW_THREAD: Nanos = 50 * US;
/// Quick rounds before the time starts to double. So they last while a thread starts.
pub const QUICK_ROUNDS: u32 = 8;
/// A sleep of sysmon's is short if it ends within this. So sleeping saves no more than the two rounds
/// that a wake costs.
pub const SYSMON_SHORT_SLEEP: Nanos = 2 * SYSMON_ROUND;
/// How long sysmon stays awake with every P idle, after a short sleep. So bursts that follow each
/// other closely do not each pay to wake it.
pub const SYSMON_IDLE_DELAY: Nanos = 10 * MS;
/// How long a P is busy before a sleeping sysmon wakes. So a light request is over by then.
pub const SYSMON_WAKE_DELAY: Duration = Duration::from_micros(250);
/// A due timer, a ready socket or a crowd divides the time slice by this. Judged.
pub const URGENT_SLICE_DIVISOR: u64 = 5;
/// This many Gs that wait for one P are a crowd. So the last of fewer waits for three slices.
pub const CROWD: usize = 4;
/// How long after a hog the Gs of its origin are expected to be hogs. So it spans several slices.
pub const HOG_MEMORY: Nanos = 100 * MS;
/// A turn of the Gs that are set aside as likely hogs. So the first hog among them ends it.
pub const BACKLOG_TURN: Nanos = SYSMON_ROUND;
/// The longest that a busy P leaves them waiting. So it makes up for a hog's slice and its signal.
pub const LONGEST_BACKLOG_WAIT: Nanos = 2 * TIME_SLICE;
/// Likely hogs wait unless each P has this many threads. So it can lose one, and have one left.
pub const THREADS_LEFT_PER_PROC: usize = 2;
/// Hogs and Ps together may use `procs` CPUs, and that over this more. So a few short Gs beside hogs
/// that have used up `procs` do not have them suspended.
pub const CPU_MARGIN_DIVISOR: u64 = 32;
/// The most unused CPU time that each P saves up for hogs. So it is a tenth of the period of a
/// container's quota.
pub const CPU_CREDIT: Nanos = 10 * MS;
/// The most CPU time that each P can owe. From the period after which a container's quota starts anew.
pub const MOST_CPU_EXCESS: Nanos = 100 * MS;
/// An M that has computed for less than a slice over this is only waiting for a core. Judged.
pub const HOG_SLICE_DIVISOR: u64 = 20;
/// Where CPU use has a cap, an M that wakes without a P may compute for a slice over this. Judged.
pub const WAKING_SLICE_DIVISOR: u64 = 10;
/// Hogs that may run without a P, for each P. Judged.
pub const DETACHED_PER_PROC: usize = 2;
/// How long a signal may take. So it covers two of the kernel's longest ticks.
pub const SIGNAL_LIMIT: Nanos = 20 * MS;
/// The CPU time between repeats of that signal. So it comes at every kernel tick.
pub const SIGNAL_REPEAT: Duration = Duration::from_millis(1);
/// The signals for which a thread that is at no safe point runs on. So a hog that spends half of its
/// time in the allocator is stopped there once in 65,000 turns, and one that never leaves still stops.
pub const SAFE_POINT_TRIES: u32 = 16;
/// The time between looks for a detached hog that sleeps, or an M that blocks briefly and often. So
/// sysmon uses little CPU time, and the kernel lets it ahead of the hogs.
pub const SLEEPER_LOOK_INTERVAL: Nanos = 2_500 * US;
/// How long after one blocker the next on its P loses that at first sight. So it spans a few quick
/// rounds.
pub const BLOCKERS_EXPECTED_FOR: Nanos = 8 * QUICK_ROUND;
/// How long a P may wait for a new thread before a pinned M gets it. Judged.
pub const UNSERVED_LIMIT: Nanos = 3 * MS;
/// How long one M may stay first among the suspended, on top of four slices. Judged.
pub const FIRST_SUSPENDED_LIMIT: Nanos = 500 * MS;
/// A suspended thread goes on by itself if sysmon makes no round for this long. Judged.
pub const SYSMON_SILENCE_LIMIT: Nanos = SECOND;
/// Sysmon's slice on a core. From Linux, which grants none shorter.
pub const SYSMON_KERNEL_SLICE: Nanos = 100 * US;
/// A parked M's slice beside hogs. So it goes ahead of them, and sysmon goes ahead of it.
pub const PARKED_KERNEL_SLICE: Nanos = 300 * US;
/// How long after one hog was found there may still be some. Judged.
pub const HOGS_EXPECTED_FOR: Nanos = 10 * SECOND;

// Threads and shutdown

/// Idle Ms that are started in advance beside hogs, behind which a new thread would wait. Judged.
pub const SPARE_THREADS: usize = 8;
/// The closures that start newest first, in one turn of that end of their queue. Judged.
pub const NEWEST_CLOSURES: u32 = 64;
/// An M's stack, unless the program says otherwise. From Rust's `std`.
pub const THREAD_STACK: usize = 2 << 20;
/// The room on top of that, in which closures that wait run those that they wait for. So a thread
/// holds hundreds of levels of fork-join.
pub const IN_PLACE_STACK: usize = 256 << 10;
/// The wait after the OS refuses a thread. So work is held up for one default time slice.
pub const REFUSED_THREAD_RETRY: Nanos = 10 * MS;
/// A refusal that lasts this long can be the cause of a deadlock. So the last look for one sees it.
pub const LASTING_REFUSAL: Nanos = 2 * SECOND;
/// Spins between attempts at a lock, before sleeping. So they last about as long as a holder takes.
pub const LOCK_SPINS: &[u32] = &[4, 16, 80];
/// The same for a channel's lock. So the holder takes it many times over, in less time than a sleep.
pub const CHANNEL_LOCK_SPINS: &[u32] = &[64, 64, 128, 128];
/// How often a `.wait()` polls under tokio, which puts some wakes off. So it is one default time slice.
pub const POLL_INTERVAL_UNDER_TOKIO: Duration = Duration::from_millis(10);
/// How long dropping a runtime waits for Gs that are stuck. Judged.
pub const DROP_TIMEOUT: Duration = Duration::from_millis(500);
/// Past its timeout, shutdown goes on while a G ends at least this often. Judged.
pub const SHUTDOWN_PROGRESS_LIMIT: Nanos = 100 * MS;
/// How long shutdown waits for idle threads to end. Judged.
pub const THREAD_EXIT_LIMIT: Nanos = SECOND;
/// The first and longest pauses between shutdown's looks at its Gs and threads. Judged.
pub const SHUTDOWN_PAUSES: [Nanos; 2] = [20 * US, 10 * MS];
/// How deeply destructors that spawn nest after shutdown, before a loop takes over. Judged.
pub const CANCEL_DEPTH: u32 = 8;
/// How often a thread that stays for its child processes looks for them. Judged.
pub const CHILD_LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// How long a tokio worker may take to start. Judged.
pub const TOKIO_START_LIMIT: Duration = Duration::from_secs(10);
/// After this long, a drop that waits for a blocking job says so. Judged.
pub const LONG_JOB: Nanos = 10 * SECOND;
/// How often a drop looks whether tokio's blocking jobs have ended. Judged.
pub const TOKIO_LOOK_INTERVAL: Duration = Duration::from_millis(1);
/// A tokio worker that has not stopped by then is taken to be held by a task. Judged.
pub const TOKIO_STOP_LIMIT: Nanos = 200 * MS;
/// Shutdown signals this close count as one. So `timeout` and `sudo`, which send two, end gracefully.
pub const SIGNALS_TOGETHER: Nanos = 250 * MS;

// Memory

/// The size and alignment of a chunk of G cells. So it holds six of the largest cells.
pub const CHUNK_BYTES: usize = 256 << 10;
/// The free cells that a runtime keeps for good. So a steady load makes no system call.
pub const POOL_KEPT_BYTES: usize = 8 * CHUNK_BYTES;
/// The cells that move between a thread and the pool at once. So they about fit a first-level cache.
pub const CELL_BATCH_BYTES: usize = 16 << 10;
/// The fewest and the most cells in such a batch. Judged.
pub const CELL_BATCH_LIMITS: [usize; 2] = [4, 128];
/// The ids that a thread takes at once. So a spawn seldom writes the counter that all threads share.
pub const ID_BATCH: u64 = 256;
/// The sizes of cells. So one wastes at most a quarter of itself, past the first. Those above 8 KiB are odd
/// multiples of a cache line, so that their headers do not compete for the same places in a cache.
pub const CELL_SIZES: [usize; 35] = [
    64, 80, 96, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1280, 1536, 1792,
    2048, 2560, 3072, 3584, 4096, 5120, 6144, 7168, 8192, 9280, 11328, 13376, 17472, 21568, 26688,
    34880,
];
/// A chunk of larger cells is not filled with pages at once. So a buffer that is never used takes none.
pub const LARGEST_PREFAULTED_CELL: usize = 8192;
/// The caches of cells that threads outside a runtime share. So eight that spawn at once each have one.
pub const OUTSIDE_CACHES: usize = 16;
/// In a debug build, a larger future is boxed before it is spawned. From tokio.
pub const LARGEST_UNBOXED_IN_DEBUG: usize = 2048;
/// Free memory goes back to the kernel after one or two of these. Judged.
pub const TRIM_INTERVAL: Nanos = SECOND;
/// The free stacks that a busy M keeps. From Go's limit on a P's free Gs.
pub const CACHED_STACKS: usize = 64;
/// The guard under a stack. So it also stops C frames, which do not probe each page as Rust's do.
pub const STACK_GUARD: usize = 16 << 10;
/// Room on a stack beyond its stated size. So a signal handler or a panic's backtrace fits.
pub const STACK_RESERVE: usize = 64 << 10;
/// The address space that is mapped at once for stacks. So a million need 5,000 mappings.
pub const STACK_REGION: usize = 64 << 20;
/// An M's stack for signals. So the widest vector registers and a handler fit.
pub const SIGNAL_STACK: usize = 64 << 10;
/// The buffer that a channel or a waiter list keeps. So a steady load allocates nothing.
pub const BUFFER_KEPT_BYTES: usize = 16 << 10;
/// The condition variables behind the portable futex. So a wake disturbs ten of 10,000 sleepers.
pub const FUTEX_BUCKETS: usize = 1024;
/// The parts of a table that all Ps lock. So Ps seldom meet.
pub const SHARDS: usize = 16;

// Timers and sockets

/// The children of a node in the timer heap. From Go.
pub const TIMER_HEAP_ARITY: usize = 4;
/// The most timers that wait unordered. So the pause to put them in order is short.
pub const TIMERS_UNORDERED: usize = 1024;
/// The most timers that fire in one batch. So their Gs fit a ring.
pub const TIMER_BATCH: usize = RING_SLOTS;
/// The timers in a page of slots. So it is 3.5 KiB, just under a page of memory.
pub const TIMER_PAGE: usize = 128;
/// The room for timers that a P keeps. So ordinary loads never allocate.
pub const TIMERS_KEPT: usize = 2048;
/// The most events from one poll. From Go's 128, doubled since busy Ps poll only once a tick.
pub const POLL_BATCH: usize = 256;
/// An epoll wait longer than this ends early and is repeated. So its slack stays under 100 µs.
pub const LONG_POLL: Duration = Duration::from_millis(100);
/// It ends early by its length over this. So even the slack of a niced thread, 0.5%, is covered.
pub const LONG_POLL_DIVISOR: u32 = 128;
/// The idle time before a TCP keep-alive probe, and between probes. From Go.
pub const KEEP_ALIVE_PERIOD: Duration = Duration::from_secs(15);
/// The unanswered probes that end a connection. From Go.
pub const KEEP_ALIVE_PROBES: u32 = 9;
/// How long one address is dialled before the next is tried too. From RFC 8305.
pub const DIAL_HEAD_START: Duration = Duration::from_millis(250);
/// How often a dial is repeated when the kernel's choice of port spoils it. From Go.
pub const DIAL_RETRIES: usize = 2;
/// The first and longest pauses in dialling a Unix socket whose backlog is full. Judged.
pub const UNIX_DIAL_PAUSES: [Duration; 2] = [Duration::from_micros(50), Duration::from_millis(20)];
/// The least and the most that one read adds to a growing buffer. Judged.
pub const READ_CHUNKS: [usize; 2] = [1 << 10, 64 << 10];

// Channels and locks

/// How long newcomers may overtake a mutex's waiter. From Go.
pub const MUTEX_STARVATION_LIMIT: Nanos = MS;
/// The period of the timer that takes unused turns back. Judged.
pub const TURN_TICK: Duration = Duration::from_millis(15);
/// Ticks until a turn is taken back. So a G on a busy machine has 45 ms, and the next waiter is
/// found within 100 ms.
pub const TICKS_PER_TURN: u8 = 4;
/// A waiter that keeps free permits from others is checked at each of its first this many ticks. So one
/// that is abandoned within two seconds is found at once.
pub const FIRST_WAITER_CHECKS: u16 = 128;
/// The ticks between its checks after that. So it sleeps long enough for the deadlock report to see it.
pub const FIRST_WAITER_REST: u16 = 320;
/// The period of the search for a waiter that is polled. Judged.
pub const WAITER_SEARCH_TICK: Duration = Duration::from_millis(2);
/// That search wakes this many times more waiters at each tick. So it passes a million in 20 ms.
pub const WAITER_SEARCH_GROWTH: u32 = 4;
/// How long a timeout waits for a set of futures to poll a completed send. So it matches a turn.
pub const COMPLETED_SEND_LIMIT: Duration = Duration::from_millis(50);
/// How long a select waits for a receiver that it has woken. So it is one default time slice.
pub const SELECT_PAUSE: Duration = Duration::from_millis(10);

// HTTP

/// The first and longest pauses after a failed accept. Judged.
pub const ACCEPT_PAUSES: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(250)];
/// The streams that an HTTP/2 connection may have at once. From hyper.
pub const HTTP2_MAX_STREAMS: u32 = 200;
/// How much an HTTP/2 client may send ahead of its handlers. From hyper.
pub const HTTP2_WINDOW: u32 = 1 << 20;
/// At shutdown, a new connection has the grace over this for its first request. Judged.
pub const FIRST_REQUEST_DIVISOR: u32 = 10;
/// How long a handler may move no data after its client hangs up. So a quick one still answers a
/// client that has only ended its writing.
pub const AFTER_HANG_UP: Nanos = 250 * MS;
/// How long a client that is still sending has to read the response before it is reset. From Go.
pub const BEFORE_RESET: Nanos = 500 * MS;
/// How long an HTTP/2 client has to see a GOAWAY. From Go.
pub const AFTER_GOAWAY: Nanos = SECOND;
/// How often a stalled transfer is sampled within its timeout. So it ends at most 7% late.
pub const STALL_SAMPLES: u64 = 16;
/// The first wait for a client to take the last bytes. So most have them, a round trip later.
pub const FIRST_DELIVERY_LOOK: Nanos = 10 * MS;
/// The longest time between those samples. So it is about that of the default timeout.
pub const LONGEST_SAMPLE_INTERVAL: Nanos = 4 * SECOND;
/// A client that has taken this many bytes has twice the stall timeout. So curl is served when it
/// limits its rate by taking megabytes at once and then sleeping for 100 s.
pub const READ_BURST: u64 = 512 << 10;
/// The time to read a byte that a ping waits behind. So a client that reads 32 kB a second is kept.
pub const READING_TIME_PER_BYTE: Nanos = 31_250;
/// The longest that this adds up to. So it covers 8 MB, more than Linux buffers by default.
pub const LONGEST_READING_TIME: Nanos = 8_000_000 * READING_TIME_PER_BYTE;

// Tests and deterministic runtimes

/// One run in this many has the full budget. So a G that polls many futures in turn gets to the last.
pub const FULL_BUDGET_ODDS: u32 = 8;
/// A seed picks one of these. Before each operation of another run, one chance in it is of a yield.
/// Judged.
pub const YIELD_ODDS: [u32; 3] = [2, 4, 16];
/// After this many yields in a row with no G woken, the Gs are taken to poll for something, and the
/// clock moves. Judged.
pub const POLLING_YIELDS: u32 = 100_000;
/// How often the watcher looks at the thread that has the P. Judged.
pub const WATCH_INTERVAL: Nanos = 10 * MS;
/// How long that thread may sleep and keep the P. So it is no round time, for which a test might sleep.
pub const KEEP_PROC_ASLEEP: Nanos = 165 * MS;
/// How long another thread is given to wake a G, before a deadlock is reported. Judged.
pub const OUTSIDE_WAKE_LIMIT: Nanos = SECOND;
/// The same, if a descriptor is waited on, or a G has blocked without saying so. Judged.
pub const OUTSIDE_EVENT_LIMIT: Nanos = 5 * SECOND;
/// How long `block_on`'s future may go without a new run before that is pointed out. Judged.
pub const LONG_WAIT_NOTICE: Nanos = 10 * SECOND;
/// How often in a row the clock stops for the timers of locks and channels alone, on its way to a
/// timer of the program's. So a turn that nobody uses has been taken back by then.
pub const UPKEEP_STOPS: u32 = 100;
/// The same, when the program has no timer and the alternative is a deadlock. Judged.
pub const UPKEEP_STOPS_BEFORE_DEADLOCK: u32 = 20_000;
/// How often closures may go on after a wait, once shutdown has begun. Judged.
pub const SHUTDOWN_RESUMES: u32 = 10_000;
/// How often a test that has ended looks whether its Gs have come to their waits. Judged.
pub const SETTLE_LOOKS: u32 = 500;
/// The real time between those looks. So a G that never waits adds about 100 ms to a test.
pub const SETTLE_PAUSE: Duration = Duration::from_micros(150);

// Diagnostics

/// The time between a thread's samples of scheduling latency. Judged.
pub const LATENCY_SAMPLE_INTERVAL: Nanos = MS;
/// At least one G in two to this power is sampled. So the clock costs a G a tenth of a nanosecond.
pub const LATENCY_MAX_WEIGHT_LOG: u32 = 10;
/// How many Gs can be timed at once. Judged.
pub const LATENCY_STAMPS: usize = 1024;
/// The most stall reports in a second. Judged.
pub const STALL_REPORTS_PER_SECOND: usize = 10;
/// Samples within the stall threshold. So a report can say what the G has mostly been doing.
pub const STALL_SAMPLES_PER_REPORT: u64 = 4;
/// The pause before each look for a deadlock. So a thread that ends unannounced is seen to be gone.
pub const DEADLOCK_PAUSES: [Nanos; 4] = [50 * MS, 200 * MS, 800 * MS, 3_200 * MS];
/// How often a busy runtime reads its CPU quota. From Go.
pub const QUOTA_LOOK_INTERVAL: Nanos = SECOND;
/// The unit in which a G notes when it began to wait. So its 26 bits last for half a year.
pub const WAIT_TICK: Nanos = 250 * MS;
/// How long a G must have waited to be looked at as stuck. So a guard on its way to another G has arrived.
pub const STUCK_AFTER: Nanos = SECOND;
/// The least time between two looks for stuck Gs. So a runtime that goes idle is silent within a second.
pub const STUCK_LOOK_INTERVAL: Nanos = 750 * MS;
/// The time between two looks for stuck Gs, as a multiple of the last. So they take 0.5% of a CPU at most.
pub const STUCK_LOOK_SPACING: u64 = 200;
/// The most Gs and threads that the spawner looks through itself. So it is away for under a millisecond.
pub const STUCK_LOOK_IN_PLACE: usize = 2_000;
/// The most stuck Gs that one report lists. Judged.
pub const STUCK_LISTED: usize = 32;
/// How much of a thread's stack is copied, from its innermost frame. So it is all of a stackful G's.
pub const STACK_COPY_BYTES: usize = STACK_SIZE;
/// The most frames that are unwound. From Go.
pub const STACK_FRAMES: usize = 100;
/// How long a thread that computes has to give its stack. So it has had a core, even beside many hogs.
pub const STACK_WAIT: Nanos = 250 * MS;
/// The pause between looks at such a thread. So it is well under a tick of the kernel's clock.
pub const STACK_LOOK_INTERVAL: Duration = Duration::from_micros(500);
/// How much of a request's method and path names its G, in bytes. Judged.
pub const REQUEST_NAME_BYTES: usize = 256;
/// The fewest events that a flight recorder keeps for each track. Judged.
pub const FEWEST_RECORDED_EVENTS: usize = 64;
/// The most memory that it may be given. So a slip of units is refused, and not allocated.
pub const MOST_RECORDED_BYTES: usize = 1 << 30;
/// What one of its events is taken to add to a file. So a long spawn site and an arrow still fit.
pub const SAVED_EVENT_BYTES: u64 = 400;
/// The least time between its saves for stalls. So a stall that goes on does not keep the disk busy.
pub const STALL_SAVE_INTERVAL: Nanos = 10 * SECOND;
/// The most points that one period adds to the published histogram. So a p99.9 still has several.
pub const PUBLISHED_LATENCY_POINTS: u64 = 5_000;
/// The most records that one track of a trace holds. Judged.
pub const TRACK_CAPACITY: usize = 1 << 16;
/// The most that all tracks hold together. So memory stops growing at 15 Ps.
pub const ALL_TRACKS_CAPACITY: usize = 1 << 20;
/// How long the trace's writer sleeps when it has little to do. Judged.
pub const TRACE_WRITER_PAUSE: Duration = Duration::from_millis(5);
/// A trace's file is brought up to date when this much text has built up. Judged.
pub const TRACE_FLUSH_BYTES: usize = 256 << 10;
/// It is also brought up to date this often. So a crash loses little.
pub const TRACE_FLUSH_INTERVAL: Nanos = 100 * MS;
/// A counter in a trace shows at most one value in this time. Judged.
pub const TRACE_COUNTER_STEP: Nanos = 10 * US;
/// How long a drop, a shutdown or the process's exit waits for a trace's disk. Judged.
pub const TRACE_FINISH_LIMIT: Duration = Duration::from_secs(5);
