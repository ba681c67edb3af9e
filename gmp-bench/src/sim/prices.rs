//! What a backend's own operations cost, measured on one thread of this machine.

use std::path::Path;
use std::time::{Instant, UNIX_EPOCH};
use std::{array, env, fs, io, iter, process};

use anyhow::{Context, Result};
use gmp_core::Nanos;
use serde::{Deserialize, Serialize};

use crate::queues::Deque;

/// The items in a queue that is timed, if it has the room.
const LENGTH: usize = 64;

/// Queues for each reading of the clock, so that it adds little.
const QUEUES: usize = 16;

/// The quickest reading counts, since noise only ever adds time.
const READINGS: usize = 300;

/// In nanoseconds, with every line in the cache. The default adds nothing to the machine's own costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Prices {
    /// A push.
    pub push: Nanos,
    /// A pop.
    pub pop: Nanos,
    /// A steal of one item.
    pub steal: Nanos,
    /// Each further item of a steal.
    pub stolen_item: f64,
}

impl Prices {
    pub(super) fn measure<D: Deque>() -> Self {
        let (mut owner, _stealer) = D::queue();
        let length = (1..=LENGTH).take_while(|&item| D::push(&mut owner, item)).count();
        if length == 0 {
            return Self::default();
        }
        let (one, many) = (Reading::quickest::<D>(1), Reading::quickest::<D>(length));
        let each = (many.steal - one.steal).max(0.0) / (many.stolen - one.stolen).max(1.0);
        let [push, pop, steal] = [many.push, many.pop, one.steal].map(|it| it.round() as Nanos);
        let stolen_item = if many.stolen > one.stolen { (each * 10.0).round() / 10.0 } else { 0.0 };
        Self { push, pop, steal, stolen_item }
    }

    /// One build measures once, and keeps the result beside itself. So a seed always gives the same run.
    pub(super) fn remembered(backend: &str, measure: fn() -> Self) -> Result<Self> {
        let program = env::current_exe()?;
        let built = fs::metadata(&program)?.modified()?.duration_since(UNIX_EPOCH)?.as_nanos();
        let path = program.with_file_name("sim-prices").join(format!("{backend}-{built}.json"));
        let load = || {
            if !path.exists() {
                create(&path, &serde_json::to_string(&measure())?)?;
            }
            anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?)
        };
        load().with_context(|| format!("cannot keep the prices of {backend} in {}", path.display()))
    }
}

/// If two processes race, the first one's file stays.
fn create(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension(process::id().to_string());
    fs::create_dir_all(path.with_file_name(""))?;
    fs::write(&draft, text)?;
    let linked = fs::hard_link(&draft, path);
    fs::remove_file(draft)?;
    if path.exists() { Ok(()) } else { linked }
}

/// The time for one of each, and the items that a steal took.
struct Reading {
    push: f64,
    pop: f64,
    steal: f64,
    stolen: f64,
}

impl Reading {
    fn quickest<D: Deque>(length: usize) -> Self {
        let mut pairs: [_; QUEUES] = array::from_fn(|_| (D::queue(), D::queue()));
        let mut best = Self { push: f64::MAX, pop: f64::MAX, steal: f64::MAX, stolen: 0.0 };
        let drain = |owner: &mut D::Owner| iter::from_fn(|| D::pop(owner)).count();
        for _ in 0..READINGS {
            let (push, _) = time(pairs.iter_mut().map(|((victim, _), _)| {
                (1..=length).filter(|&item| D::push(victim, item)).count()
            }));
            let (steal, steals) = time(pairs.iter_mut().map(|((_, stealer), (thief, _))| {
                usize::from(D::steal_half(stealer, thief).is_some())
            }));
            let (_, moved) = time(pairs.iter_mut().map(|(_, (thief, _))| drain(thief)));
            // The steal may have left nothing to pop.
            for ((victim, _), _) in &mut pairs {
                drain(victim);
                (1..=length).for_each(|item| _ = D::push(victim, item));
            }
            let (pop, _) = time(pairs.iter_mut().map(|((victim, _), _)| drain(victim)));
            best = Self {
                push: best.push.min(push),
                pop: best.pop.min(pop),
                steal: best.steal.min(steal),
                stolen: (steals + moved) as f64 / QUEUES as f64,
            };
        }
        best
    }
}

/// Adds up the counts of operations. Returns the time for each, and their number.
fn time(counts: impl Iterator<Item = usize>) -> (f64, usize) {
    let start = Instant::now();
    let count = counts.sum::<usize>();
    (start.elapsed().as_nanos() as f64 / count.max(1) as f64, count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queues::gmp::Gmp;

    type Ring = Gmp<gmp_queues::FifoRing>;

    /// The ring, but for a delay in each steal.
    struct Slow;

    const DELAY: Nanos = 20_000;

    impl Deque for Slow {
        type Owner = <Ring as Deque>::Owner;
        type Stealer = <Ring as Deque>::Stealer;

        fn queue() -> (Self::Owner, Self::Stealer) {
            Ring::queue()
        }

        fn push(owner: &mut Self::Owner, item: usize) -> bool {
            Ring::push(owner, item)
        }

        fn pop(owner: &mut Self::Owner) -> Option<usize> {
            Ring::pop(owner)
        }

        fn steal_half(stealer: &Self::Stealer, thief: &mut Self::Owner) -> Option<usize> {
            let start = Instant::now();
            while start.elapsed().as_nanos() < DELAY.into() {}
            Ring::steal_half(stealer, thief)
        }
    }

    #[test]
    fn a_backend_pays_for_the_time_that_it_takes() {
        assert!(Prices::measure::<Slow>().steal >= DELAY);
        assert_eq!(Prices::measure::<Gmp<gmp_queues::GlobalOnly>>(), Prices::default());
    }
}
