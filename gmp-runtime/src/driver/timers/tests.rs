use super::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::task::Wake;

/// Records alerts, or the numbers of the wakers that were called.
#[derive(Default)]
struct Log(Mutex<Vec<u64>>);

impl Log {
    fn take(&self) -> Vec<u64> {
        mem::take(&mut self.0.lock().unwrap())
    }
}

impl Alert for Log {
    fn alert(&self, deadline: Nanos) {
        self.0.lock().unwrap().push(deadline);
    }
}

struct Numbered(u64, Arc<Log>);

impl Wake for Numbered {
    fn wake(self: Arc<Self>) {
        self.1.alert(self.0);
    }
}

fn store() -> (Timers, Arc<Log>) {
    let alerts = Arc::<Log>::default();
    (Timers::new(Clock::default(), Arc::<Log>::downgrade(&alerts)), alerts)
}

/// A store, and a sorted map that must always agree with it.
struct Model {
    timers: Timers,
    woken: Arc<Log>,
    /// From deadline and step to the timer's number.
    expected: BTreeMap<(Nanos, u64), u64>,
    /// By number, every timer ever armed, and where it was last put in `expected`.
    issued: Vec<(TimerKey, (Nanos, u64))>,
}

impl Model {
    fn called(&self, wakers: impl IntoIterator<Item = Waker>) -> Vec<u64> {
        wakers.into_iter().for_each(Waker::wake);
        self.woken.take()
    }

    fn arm(&mut self, place: (Nanos, u64)) {
        let number = self.issued.len() as u64;
        let waker = Arc::new(Numbered(number, Arc::clone(&self.woken))).into();
        self.issued.push((self.timers.arm(place.0, waker).unwrap(), place));
        self.expected.insert(place, number);
    }

    fn cancel(&mut self, number: usize) {
        let (key, place) = self.issued[number];
        let expected = Vec::from_iter(self.expected.remove(&place));
        assert_eq!(self.called(self.timers.cancel(key)), expected);
    }

    fn reschedule(&mut self, number: usize, to: (Nanos, u64)) {
        let (key, place) = &mut self.issued[number];
        let live = self.expected.remove(&mem::replace(place, to));
        assert_eq!(self.timers.reschedule(*key, to.0), live.is_some());
        self.expected.extend(live.map(|number| (to, number)));
    }

    fn fire(&mut self, now: Nanos) {
        let mut wakers = Vec::new();
        self.timers.take_due(now, &mut wakers);
        let due = |_| Some(self.expected.first_entry().filter(|e| e.key().0 <= now)?.remove());
        let expected: Vec<_> = (0..TIMER_BATCH).map_while(due).collect();
        assert_eq!(self.called(wakers), expected);
        assert_eq!(self.timers.next_deadline(), self.earliest());
    }

    fn earliest(&self) -> Nanos {
        self.expected.first_key_value().map_or(NEVER, |(place, _)| place.0)
    }
}

#[test]
fn the_store_agrees_with_a_sorted_map() {
    for seed in 1..=6_u64 {
        let mut state = seed;
        let mut below = |limit: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) % limit
        };
        let (timers, _alerts) = store();
        // The turns run out during the first burst.
        timers.heap.lock().sequence = u32::MAX - 1_000 * seed as u32;
        let (woken, expected, issued) = Default::default();
        let mut model = Model { timers, woken, expected, issued };
        // Few distinct deadlines make many ties.
        let span = 10_u64.pow(seed as u32);
        model.arm((NEVER, 0));
        for step in 1..80_000 {
            // Bursts, well past the storage that is kept, alternate with draining.
            let growing = step / 10_000 % 2 == 0;
            let (place, count) = ((below(span), step), model.issued.len() as u64);
            let recent = (count - 1 - below(count.min(9_000))) as usize;
            match below(1_000) {
                0..4 if !growing => model.fire(place.0),
                0 => model.fire(place.0 / 10),
                1..100 => model.reschedule(recent, place),
                100..200 => model.arm(place),
                200..900 if growing => model.arm(place),
                _ => model.cancel(recent),
            }
            assert!(model.timers.next_deadline() <= model.earliest());
        }
        let mut wakers = Vec::new();
        model.timers.close(&mut wakers);
        let (mut left, mut expected) =
            (model.called(wakers), Vec::from_iter(model.expected.into_values()));
        left.sort_unstable();
        expected.sort_unstable();
        assert_eq!(left, expected);
    }
}

#[test]
fn only_a_lower_bound_alerts_the_scheduler() {
    let (timers, alerts) = store();
    let arm = |deadline| timers.arm(deadline, Waker::noop().clone()).unwrap();
    (100..200).for_each(|deadline| drop(timers.cancel(arm(deadline))));
    assert_eq!(alerts.take(), [100]);
    assert!(timers.reschedule(arm(NEVER), 50));
    assert_eq!(alerts.take(), [50]);
    timers.take_due(50, &mut Vec::new());
    arm(300);
    assert_eq!(alerts.take(), [300]);
}

#[test]
fn a_closed_store_refuses_timers() {
    let (timers, _alerts) = store();
    let key = timers.arm(5, Waker::noop().clone()).unwrap();
    timers.close(&mut Vec::new());
    assert!(timers.arm(1, Waker::noop().clone()).is_err());
    assert!(!timers.reschedule(key, 1) && timers.cancel(key).is_none());
    assert_eq!(timers.next_deadline(), NEVER);
}
