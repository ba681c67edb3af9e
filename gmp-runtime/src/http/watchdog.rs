//! Deciding when a client has left or stalled.
//!
//! After each poll of a connection, the watchdog works out from its [`Traffic`] what it waits for. A
//! wait for the client has a deadline, which progress puts off. A wait for a handler has none.
//!
//! A write only puts bytes in the kernel's buffer, which holds megabytes. To a slow client, the next
//! write can be minutes away, and a response that is all written can be far from delivered. So while
//! bytes are on their way, the watchdog also samples how many the kernel still holds.

use super::traffic::{SharedTraffic, Traffic};
use crate::driver::Clock;
use crate::net::Monitor;
use crate::timer::Timer;
use crate::{current, sys};
use gmp_core::tuning::{
    AFTER_GOAWAY, AFTER_HANG_UP, BEFORE_RESET, FIRST_DELIVERY_LOOK, LONGEST_READING_TIME,
    LONGEST_SAMPLE_INTERVAL, READ_BURST, READING_TIME_PER_BYTE, STALL_SAMPLES,
};
use gmp_core::{NEVER, Nanos};
use std::io;
use std::task::Context;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub header_timeout: Duration,
    pub stall_timeout: Duration,
    pub shutdown_grace: Duration,
    pub half_close: bool,
}

impl Limits {
    pub fn check(&self) -> io::Result<()> {
        let problem = match (self.header_timeout, self.stall_timeout) {
            (Duration::ZERO, _) => "header_timeout(0) leaves no time for any request",
            (_, Duration::ZERO) => "stall_timeout(0) leaves no time for any body",
            _ => return Ok(()),
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
    }
}

pub(super) enum Decision {
    GoOn,
    /// Take no more requests, and tell the client so. It is given once.
    FinishAndClose,
    Close,
}

/// What a connection waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum WaitingFor {
    /// The head of an HTTP/1 request, or the first request of either protocol.
    Head,
    /// More of an HTTP/1 request's body.
    Body,
    /// An HTTP/1 handler.
    Handler,
    /// An HTTP/1 handler whose client has hung up.
    AbandonedHandler,
    /// HTTP/2 streams, each of which waits for its handler or for the client.
    Streams,
    /// Any sign of life from an HTTP/2 client that has no streams.
    Idle,
    /// The client to take what has been written.
    Delivery,
    /// The client to close, or to have everything.
    Linger,
}

pub(super) struct Watchdog {
    limits: Limits,
    traffic: SharedTraffic,
    monitor: Monitor,
    timer: Timer,
    /// When the timer is set for. It is moved at once only to an earlier time.
    next_look: Nanos,
    observed_at: Nanos,
    wait: WaitingFor,
    /// When this wait began, or last made progress.
    since: Nanos,
    /// A count that changes with that progress.
    progress: u64,
    /// What the kernel held at the last sample of this wait.
    undelivered: Option<usize>,
    /// The traffic's two counts when it was last observed.
    bytes_read: u64,
    bytes_written: u64,
    /// The bytes written when `progress` last changed.
    written_at_progress: u64,
    last_heard: Nanos,
    /// When a slow client would have read all that has been written.
    all_read_at: Nanos,
    /// The latest that `all_read_at` may be: before the grace ends, once the server is stopping.
    reading_ends: Nanos,
    has_had_request: bool,
    /// When the connection was told to finish.
    finishing_since: Option<Nanos>,
}

impl Watchdog {
    pub fn new(limits: Limits, traffic: SharedTraffic, monitor: Monitor) -> Self {
        let now = current::clock(Clock::now);
        Self {
            limits,
            traffic,
            monitor,
            timer: Timer::after(Duration::MAX),
            next_look: NEVER,
            observed_at: now,
            wait: WaitingFor::Head,
            since: now,
            progress: 0,
            undelivered: None,
            bytes_read: 0,
            bytes_written: 0,
            written_at_progress: 0,
            last_heard: now,
            all_read_at: now,
            reading_ends: NEVER,
            has_had_request: false,
            finishing_since: None,
        }
    }

    pub fn has_had_request(&self) -> bool {
        self.has_had_request
    }

    /// Whether `decide` might give up now.
    pub fn is_due(&self) -> bool {
        self.next_look <= self.observed_at
    }

    /// Call this after `observe`. With `GoOn`, it has arranged the next wake.
    pub fn decide(&mut self, server_is_stopping: bool, cx: &Context<'_>) -> Decision {
        let mut now = self.observed_at;
        if server_is_stopping && self.reading_ends == NEVER {
            self.reading_ends =
                now.saturating_add(sys::to_nanos(self.limits.shutdown_grace) / 10 * 9);
            self.all_read_at = self.all_read_at.min(self.reading_ends);
            self.next_look = now;
        }
        if server_is_stopping && self.finishing_since.is_none() {
            return self.give_up(now, true);
        }
        loop {
            let is_due = self.next_look <= now;
            let next_look = match self.look(now, is_due) {
                Ok(next_look) => next_look,
                Err(decision) => return decision,
            };
            if is_due || next_look < self.next_look {
                self.next_look = next_look;
                self.timer = Timer::after(Duration::from_nanos(next_look.saturating_sub(now)));
            } else if self.timer.is_armed_for(cx.waker()) {
                return Decision::GoOn;
            }
            if self.next_look == NEVER || self.timer.poll_elapsed(cx).is_pending() {
                return Decision::GoOn;
            }
            now = current::clock(Clock::now);
        }
    }

    /// Brings the wait and its progress up to date. Call this after each poll of the connection.
    pub fn observe(&mut self, cx: &Context<'_>) {
        let now = current::clock(Clock::now);
        self.observed_at = now;
        let mut traffic = self.traffic.lock();
        let (mut wait, progress) = classify(&traffic);
        // hyper reads again in each poll for as long as it wants more.
        traffic.read_waits = false;
        self.has_had_request = traffic.requests > 0;
        let [read, written] = [traffic.bytes_read, traffic.bytes_written];
        drop(traffic);
        if wait == WaitingFor::Handler
            && !self.limits.half_close
            && self.monitor.poll_hung_up(cx).is_ready()
        {
            wait = WaitingFor::AbandonedHandler;
        }
        if (wait, progress) != (self.wait, self.progress) {
            (self.wait, self.progress, self.since, self.undelivered) = (wait, progress, now, None);
            self.written_at_progress = written;
        }
        if read != self.bytes_read {
            self.last_heard = now;
        }
        let reading_time = (written - self.bytes_written).saturating_mul(READING_TIME_PER_BYTE);
        let all_read_at = self.all_read_at.max(now).saturating_add(reading_time);
        if reading_time > 0 {
            self.all_read_at = all_read_at.min(now + LONGEST_READING_TIME).min(self.reading_ends);
        }
        (self.bytes_read, self.bytes_written) = (read, written);
    }

    /// When to look next, or else the decision. The kernel is asked only when a look `is_due`.
    fn look(&mut self, now: Nanos, is_due: bool) -> Result<Nanos, Decision> {
        let [header, stall] =
            [self.limits.header_timeout, self.limits.stall_timeout].map(sys::to_nanos);
        let next_sample = now.saturating_add((stall / STALL_SAMPLES).min(LONGEST_SAMPLE_INTERVAL));
        let deadline = match self.wait {
            WaitingFor::Handler => return Ok(NEVER),
            WaitingFor::AbandonedHandler => self.since + AFTER_HANG_UP,
            WaitingFor::Body => self.since.saturating_add(stall),
            WaitingFor::Head | WaitingFor::Idle
                if self.finishing_since.is_some() && self.is_http2() =>
            {
                let since = self.since.max(self.finishing_since.unwrap_or(0));
                self.all_read_at.max(since + AFTER_GOAWAY.min(header))
            }
            WaitingFor::Head => self.since.saturating_add(header),
            WaitingFor::Idle => self.silence_deadline(header.saturating_mul(2)),
            WaitingFor::Streams if !is_due => return Ok(next_sample),
            WaitingFor::Streams => return self.check_streams(now).map(|at| at.min(next_sample)),
            WaitingFor::Delivery => {
                if is_due {
                    self.sample_delivery(now)?;
                }
                return Ok(next_sample.min(self.since.saturating_add(self.stall_timeout())));
            }
            WaitingFor::Linger => {
                let is_delivered = self.sample_delivery(now)? == 0;
                let is_sending =
                    self.traffic.lock().has_discarded && now < self.since + BEFORE_RESET;
                // An HTTP/2 client writes as it reads, and would be reset.
                let is_reading = now < self.all_read_at && self.is_http2();
                if is_delivered && !is_sending && !is_reading {
                    return Err(Decision::Close);
                }
                return Ok(next_sample.min(now + (now - self.since).max(FIRST_DELIVERY_LOOK)));
            }
        };
        if now < deadline && self.undelivered.is_none_or(|left| left == 0) {
            return Ok(deadline);
        }
        if self.wait == WaitingFor::AbandonedHandler {
            return Err(Decision::Close);
        }
        // The client cannot be expected to go on before it has the whole of the last response.
        if !is_due && now < deadline {
            return Ok(next_sample);
        }
        let was_undelivered = self.undelivered.is_some_and(|left| left > 0);
        match self.sample_delivery(now)? {
            0 if was_undelivered => self.look(now, false),
            0 => Err(self.give_up(now, false)),
            _ => Ok(next_sample),
        }
    }

    /// How long the present wait may make no progress.
    fn stall_timeout(&self) -> Nanos {
        let has_had_burst =
            |left: usize| left > 0 && self.bytes_written.saturating_sub(left as u64) > READ_BURST;
        let times = 1 + Nanos::from(self.undelivered.is_some_and(has_had_burst));
        sys::to_nanos(self.limits.stall_timeout).saturating_mul(times)
    }

    fn is_http2(&self) -> bool {
        self.traffic.lock().http2.is_some()
    }

    /// When an HTTP/2 client that is being pinged has been silent for too long.
    fn silence_deadline(&self, limit: Nanos) -> Nanos {
        self.last_heard.max(self.since).saturating_add(limit).max(self.all_read_at)
    }

    /// Returns what the kernel still holds, unless the client has taken none of it for too long.
    fn sample_delivery(&mut self, now: Nanos) -> Result<usize, Decision> {
        let undelivered = self.monitor.undelivered();
        let Some(before) = self.undelivered.replace(undelivered) else { return Ok(undelivered) };
        if before != undelivered {
            self.since = now;
        }
        let is_stuck = undelivered > 0 || self.wait == WaitingFor::Delivery;
        if is_stuck && now >= self.since.saturating_add(self.stall_timeout()) {
            self.monitor.reset_on_close();
            return Err(Decision::Close);
        }
        Ok(undelivered)
    }

    /// A stalled stream cannot be ended alone. So the first stops new streams, and the connection is
    /// closed once only stalled ones are left. Returns when the next would stall.
    fn check_streams(&mut self, now: Nanos) -> Result<Nanos, Decision> {
        // What followed the last of the bodies' bytes, such as the answer to a ping, is no progress.
        let after_bodies = (self.bytes_written - self.written_at_progress) as usize;
        let undelivered = self.monitor.undelivered().saturating_sub(after_bodies);
        if self.undelivered.replace(undelivered).is_some_and(|before| undelivered < before) {
            self.since = now;
        }
        let stall = self.stall_timeout();
        let limit = stall.max(sys::to_nanos(self.limits.header_timeout).saturating_mul(2));
        let (mut first, mut last) = (NEVER, 0);
        let mut traffic = self.traffic.lock();
        let has_duplex = traffic.has_duplex;
        for since in traffic.http2.iter_mut().flat_map(|it| it.waiting_since(now, has_duplex)) {
            // Streams share the connection, so while any moves, the others may only be waiting for it.
            let deadline = since.map_or(NEVER, |since| since.max(self.since).saturating_add(stall));
            (first, last) = (first.min(deadline), last.max(deadline));
        }
        drop(traffic);
        let last = last.min(self.silence_deadline(limit));
        match self.finishing_since {
            None if now >= first.min(last) => Err(self.give_up(now, false)),
            None => Ok(first.min(last)),
            Some(_) if now >= last => Err(Decision::Close),
            Some(_) => Ok(last),
        }
    }

    /// An HTTP/2 client is told first, so that it knows which requests it may repeat. An HTTP/1 client
    /// may finish its request if the server `is_stopping`.
    fn give_up(&mut self, now: Nanos, is_stopping: bool) -> Decision {
        let can_finish = self.is_http2() || (is_stopping && self.has_had_request);
        if !can_finish || self.finishing_since.replace(now).is_some() {
            return Decision::Close;
        }
        Decision::FinishAndClose
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.traffic.lock().is_upgraded = true;
    }
}

/// What the connection waits for, and a count that changes whenever that wait makes progress.
fn classify(traffic: &Traffic) -> (WaitingFor, u64) {
    let both_ways = traffic.bytes_read + traffic.bytes_written;
    match &traffic.http2 {
        _ if traffic.is_lingering => (WaitingFor::Linger, 0),
        // Bytes that come slowly do not put the header timeout off.
        _ if traffic.requests == 0 => (WaitingFor::Head, 0),
        Some(streams) if traffic.write_waits => {
            (WaitingFor::Delivery, traffic.bytes_written + streams.data_bytes)
        }
        Some(streams) if streams.is_empty() => (WaitingFor::Idle, traffic.requests),
        Some(streams) => (WaitingFor::Streams, streams.data_bytes),
        None if !traffic.is_in_request && traffic.write_waits => {
            (WaitingFor::Delivery, traffic.bytes_written)
        }
        None if !traffic.is_in_request => (WaitingFor::Head, traffic.requests),
        None if traffic.write_waits => (WaitingFor::Delivery, both_ways),
        None if traffic.read_waits => (WaitingFor::Body, both_ways),
        None => (WaitingFor::Handler, both_ways),
    }
}
