//! The programs that are simulated. Their size does not depend on the number of Ps.

use std::iter;

use clap::ValueEnum;
use fastrand::Rng;
use gmp_core::{Nanos, Priority};
use serde::Serialize;

use super::program::{ChannelId, Op, Program, Script, fork_and_join};

const US: Nanos = 1_000;
const MS: Nanos = 1_000_000;

/// A program on which backends are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Workload {
    /// A tree of Gs, four wide and seven deep, with 20 µs of work in each leaf
    ForkJoin,
    /// One G spawns and joins 2,000 jobs of 10 µs to 2 ms
    Fanout,
    /// 256 pairs of Gs make 100 round trips, with 5 µs of work for each message
    Pingpong,
    /// 512 Gs do eight jobs of 100 µs, and after each they yield, sleep or block
    Blocking,
}

impl Workload {
    /// The program, with every computation multiplied by `grain`.
    pub fn script(self, grain: f64) -> Script {
        let compute = |time: Nanos| Op::Compute((time as f64 * grain) as Nanos);
        let (root, channels) = match self {
            Self::ForkJoin => {
                let leaf = Program::from([compute(20 * US)]);
                ((0..7).fold(leaf, |child, _| fork_and_join(iter::repeat_n(child, 4))), 0)
            }
            Self::Fanout => {
                // As in the benchmark of this name: even on a log scale, and shuffled by a stride.
                let length = |job| 10e3 * 200f64.powf(f64::from(job * 61 % 100) / 99.0);
                (fork_and_join((0..2000).map(|job| [compute(length(job) as Nanos)].into())), 0)
            }
            Self::Pingpong => {
                let pair = |pair: usize| rally(2 * pair, 100, &compute(5 * US));
                (fork_and_join((0..256).flat_map(pair)), 512)
            }
            Self::Blocking => {
                let job = |index| [compute(100 * US), pause_after(index)];
                let worker =
                    |worker: usize| (0..8usize).flat_map(|round| job(worker + 9 * round)).collect();
                (fork_and_join((0..512).map(worker)), 0)
            }
        };
        Script { root, channels }
    }
}

/// Of 64 jobs, one blocks without saying so, four say so, sixteen sleep and the others yield.
fn pause_after(job: usize) -> Op {
    match job % 64 {
        0 => Op::Block { time: 2 * MS, declared: false },
        1..=4 => Op::Block { time: MS, declared: true },
        5..=20 => Op::Sleep(500 * US),
        _ => Op::Yield,
    }
}

/// Two Gs that take turns, over the channels `there` and the next.
fn rally(there: ChannelId, trips: usize, work: &Op) -> [Program; 2] {
    let serve = [work.clone(), Op::Send(there), Op::Receive(there + 1)];
    let reply = [Op::Receive(there), work.clone(), Op::Send(there + 1)];
    [serve, reply].map(|trip| iter::repeat_n(trip, trips).flatten().collect())
}

impl Script {
    /// A mix of everything that a G can do, beside Gs that never leave their Ps a free moment.
    pub fn random(seed: u64) -> Self {
        let mut maker = Maker { rng: Rng::with_seed(seed), channels: 0 };
        let mut root = Vec::new();
        for _ in 0..maker.rng.usize(..4) {
            root.extend(maker.rivals().into_iter().map(Op::Background));
        }
        root.extend_from_slice(&maker.program(2));
        Self { root: root.into(), channels: maker.channels }
    }

    /// One G with that priority yields 20 times, beside 500 that compute for 100 µs between yields.
    pub fn beside_a_crowd(priority: Priority) -> Self {
        let rival = Op::Background([Op::Compute(100 * US), Op::Yield].into());
        let own = Op::SpawnWith(priority, vec![Op::Yield; 20].into());
        let root = iter::repeat_n(rival, 500).chain([own, Op::Join]).collect();
        Self { root, channels: 0 }
    }
}

struct Maker {
    rng: Rng,
    channels: usize,
}

impl Maker {
    /// A time up to `longest`, as likely in one order of magnitude as in the next.
    fn time(&mut self, longest: Nanos) -> Nanos {
        (longest as f64 / 1000f64.powf(self.rng.f64())) as Nanos
    }

    fn rally(&mut self, trips: usize, work: &Op) -> [Program; 2] {
        self.channels += 2;
        rally(self.channels - 2, trips, work)
    }

    /// Each kind would keep a P to itself under a policy without one of the fairness rules.
    fn rivals(&mut self) -> Vec<Program> {
        let work = Op::Compute(self.rng.u64(20 * US..200 * US));
        match self.rng.u8(..4) {
            0 => vec![[work, Op::Yield].into()],
            1 => self.rally(1, &work).into(),
            2 => vec![fork_and_join(iter::repeat_n([work].into(), 2))],
            _ => vec![[work].into(); self.rng.usize(1..5)],
        }
    }

    fn program(&mut self, depth: u32) -> Program {
        let mut ops = Vec::new();
        for _ in 0..self.rng.usize(1..8) {
            match self.rng.u8(..if depth == 0 { 8 } else { 16 }) {
                0..=2 => ops.push(Op::Compute(self.time(200 * US))),
                3 => ops.push(Op::Compute(self.time(25 * MS))),
                4 => ops.push(Op::Yield),
                5 => ops.push(Op::Sleep(self.time(15 * MS))),
                kind @ 6..=7 => {
                    ops.push(Op::Block { time: self.time(5 * MS), declared: kind == 6 })
                }
                8 => ops.push(Op::Join),
                9 => {
                    let (trips, work) = (self.rng.usize(1..40), Op::Compute(self.time(50 * US)));
                    ops.extend(self.rally(trips, &work).map(Op::Spawn));
                }
                10 => {
                    // Each child is left in `runnext`, the second when a watcher has settled in.
                    let child = || Op::Spawn([].into());
                    ops.extend([child(), Op::Compute(150 * US), child(), Op::Compute(6 * MS)]);
                }
                11 => {
                    // Often more than a ring holds.
                    let job = Op::Spawn([Op::Compute(self.time(50 * US))].into());
                    ops.extend(iter::repeat_n(job, self.rng.usize(1..400)));
                }
                _ => (0..self.rng.usize(1..4))
                    .for_each(|_| ops.push(Op::Spawn(self.program(depth - 1)))),
            }
        }
        ops.push(Op::Join);
        ops.into()
    }
}
