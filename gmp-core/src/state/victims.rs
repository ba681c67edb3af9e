//! The order in which a thief visits the Ps. Go: `randomOrder`.

use crate::units::ProcId;

/// Random orders of `0..procs` that take no memory: a start, and a stride coprime with `procs`.
pub(crate) struct Victims {
    procs: usize,
    strides: Box<[usize]>,
}

impl Victims {
    pub fn new(procs: usize) -> Self {
        Self { procs, strides: (1..=procs).filter(|&stride| gcd(stride, procs) == 1).collect() }
    }

    /// Visits every P once, in the order that `random` selects.
    pub fn order(&self, random: u32) -> impl Iterator<Item = ProcId> + use<> {
        let (procs, random) = (self.procs, random as usize);
        let stride = self.strides[random / procs % self.strides.len()];
        let step =
            move |&at: &ProcId| Some(at + stride - if at + stride < procs { 0 } else { procs });
        std::iter::successors(Some(random % procs), step).take(procs)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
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
        for procs in 1..=64 {
            let victims = Victims::new(procs);
            for random in 0..procs * victims.strides.len() {
                let mut visited: Vec<_> = victims.order(random as u32).collect();
                visited.sort_unstable();
                assert!(visited.into_iter().eq(0..procs), "{procs} Ps, order {random}");
            }
        }
    }

    #[test]
    fn first_victims_are_spread_evenly() {
        let (victims, mut rng) = (Victims::new(8), Rng::new(0, 3));
        let mut firsts = [0; 8];
        for _ in 0..8000 {
            firsts[victims.order(rng.next()).next().unwrap()] += 1;
        }
        assert!(firsts.iter().all(|count| (850..1150).contains(count)), "{firsts:?}");
    }
}
