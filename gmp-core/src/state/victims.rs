//! The order in which a thief visits the Ps. Go: `randomOrder`.

use crate::units::ProcId;

/// Primes above the most Ps, so each is coprime with any number of them.
const STRIDES: [u32; 16] = [
    1031, 1033, 1039, 1049, 1051, 1061, 1063, 1069, 1087, 1091, 1093, 1097, 1103, 1109, 1117, 1123,
];

/// Visits each of `0..procs` once, from the start and with the stride that `random` selects.
pub(crate) fn victims(procs: usize, random: u32) -> impl Iterator<Item = ProcId> {
    let (procs, strides) = (procs as u32, STRIDES.len() as u32);
    let stride = STRIDES[(random % strides) as usize] % procs;
    let step = move |&at: &u32| Some(at + stride - if at + stride < procs { 0 } else { procs });
    let order = std::iter::successors(Some(random / strides % procs), step);
    order.take(procs as usize).map(|proc| proc as ProcId)
}

/// A 64-bit linear congruential generator, with Knuth's multiplier and a stream for each P.
pub(crate) struct Rng {
    state: u64,
    increment: u64,
}

impl Rng {
    pub fn new(seed: u64, proc: ProcId) -> Self {
        Self { state: seed, increment: (proc as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) << 1 | 1 }
    }

    pub fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_add(self.increment).wrapping_mul(0x5851_F42D_4C95_7F2D);
        (self.state >> 32) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_start_and_stride_visits_each_proc_once() {
        for procs in (1..=64).chain([crate::MAX_PROCS - 1, crate::MAX_PROCS]) {
            for random in 0..procs.min(64) * STRIDES.len() {
                let mut visited: Vec<_> = victims(procs, random as u32).collect();
                visited.sort_unstable();
                assert!(visited.into_iter().eq(0..procs), "{procs} Ps, order {random}");
            }
        }
    }

    #[test]
    fn first_victims_are_spread_evenly() {
        let mut rng = Rng::new(0, 3);
        let mut firsts = [0; 8];
        for _ in 0..8000 {
            firsts[victims(8, rng.next()).next().unwrap()] += 1;
        }
        assert!(firsts.iter().all(|count| (850..1150).contains(count)), "{firsts:?}");
    }
}
