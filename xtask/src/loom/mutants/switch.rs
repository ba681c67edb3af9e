
// Appended to the root of `gmp-core` in the scratch copy. It is not a module of xtask.

extern crate self as gmp_core;

#[doc(hidden)]
pub mod mutant {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicBool, Ordering};

    /// The site that `GMP_LOOM_MUTANT` names, and its new ordering unless it is removed.
    fn chosen() -> Option<(usize, Option<Ordering>)> {
        let setting = std::env::var("GMP_LOOM_MUTANT").ok()?;
        let (site, change) = setting.split_once(':')?;
        let orderings = [Ordering::Relaxed, Ordering::Acquire, Ordering::Release, Ordering::AcqRel];
        Some((site.parse().ok()?, orderings.into_iter().find(|it| format!("{it:?}") == change)))
    }

    fn change(site: usize) -> Option<Option<Ordering>> {
        static CHOSEN: OnceLock<Option<(usize, Option<Ordering>)>> = OnceLock::new();
        static REACHED: [AtomicBool; 4096] = [const { AtomicBool::new(false) }; 4096];
        if !REACHED[site].load(Ordering::Relaxed) {
            REACHED[site].store(true, Ordering::Relaxed);
            println!("\ngmp-loom {{\"reached\":{site}}}");
        }
        CHOSEN.get_or_init(chosen).filter(|it| it.0 == site).map(|it| it.1)
    }

    pub fn ordering(site: usize, shipped: Ordering) -> Ordering {
        change(site).flatten().unwrap_or(shipped)
    }

    pub fn keeps(site: usize) -> bool {
        change(site).is_none()
    }
}
