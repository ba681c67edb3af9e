//! The `GMP_DEBUG` environment variable.

use super::env;
use crate::sys;
use gmp_core::tuning::TRACE_SIZE;
use std::num::NonZero;
use std::sync::LazyLock;
use std::time::Duration;

const VALID: &str = "schedtrace=<milliseconds>, stalls=<milliseconds>, dump=<QUIT, USR1, USR2 or HUP>, \
                     deadlock=<0 or 1>, \
                     tracesize=<megabytes> and trustseccomp=<0 or 1>";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DebugOptions {
    pub schedtrace: Option<Duration>,
    pub stalls: Option<Duration>,
    pub dump_signal: Option<i32>,
    pub deadlock: bool,
    /// In bytes.
    pub trace_size: u64,
    pub trust_seccomp: Option<bool>,
}

impl DebugOptions {
    /// Read once, so that a bad setting gets one warning however many runtimes start.
    pub fn of_process() -> Self {
        static OPTIONS: LazyLock<DebugOptions> = LazyLock::new(|| {
            let text = env::setting("GMP_DEBUG").unwrap_or_default();
            let text = text.to_string_lossy();
            let (options, ignored) = DebugOptions::parse(&text);
            if !ignored.is_empty() {
                sys::print_to_stderr(&format!(
                    "gmp: ignoring {:?} in GMP_DEBUG; the valid settings are {VALID}\n",
                    ignored.join(",")
                ));
            }
            options
        });
        *OPTIONS
    }

    /// Also returns the settings that it could not use.
    fn parse(text: &str) -> (Self, Vec<&str>) {
        let mut options = Self::default();
        let settings = text.split(',').map(str::trim).filter(|setting| !setting.is_empty());
        let ignored = settings.filter(|setting| options.apply(setting).is_none()).collect();
        (options, ignored)
    }

    fn apply(&mut self, setting: &str) -> Option<()> {
        // `GMP_DEBUG=0` asks for nothing.
        if env::switch(setting) == Some(false) {
            return Some(());
        }
        let setting = setting.to_ascii_lowercase();
        let (name, value) = setting.split_once('=')?;
        let value = value.trim();
        match name.trim() {
            "schedtrace" => self.schedtrace = period(value)?,
            "stalls" => self.stalls = period(value)?,
            "dump" => self.dump_signal = signal(value)?,
            "deadlock" => self.deadlock = env::switch(value)?,
            "tracesize" => {
                self.trace_size =
                    value.parse::<NonZero<u64>>().ok()?.get().saturating_mul(1_000_000)
            }
            "trustseccomp" => self.trust_seccomp = Some(env::switch(value)?),
            _ => return None,
        }
        Some(())
    }
}

impl Default for DebugOptions {
    fn default() -> Self {
        let trace_size = TRACE_SIZE;
        Self {
            schedtrace: None,
            stalls: None,
            dump_signal: None,
            deadlock: true,
            trace_size,
            trust_seccomp: None,
        }
    }
}

/// By its name or its number. Any word for on means SIGQUIT, and the inner `None` is off.
fn signal(text: &str) -> Option<Option<i32>> {
    let signals = [
        ("quit", libc::SIGQUIT),
        ("usr1", libc::SIGUSR1),
        ("usr2", libc::SIGUSR2),
        ("hup", libc::SIGHUP),
    ];
    let name = text.strip_prefix("sig").unwrap_or(text);
    let named = signals.into_iter().find(|&(it, number)| it == name || name.parse() == Ok(number));
    env::switch(text).map(|on| on.then_some(libc::SIGQUIT)).or(named.map(|(_, it)| Some(it)))
}

/// Milliseconds, unless it ends in a unit. The inner `None` is off.
fn period(text: &str) -> Option<Option<Duration>> {
    let period = match (env::switch(text), text.strip_suffix("ms"), text.strip_suffix('s')) {
        (Some(false), ..) => Duration::ZERO,
        (_, None, Some(seconds)) => Duration::from_secs(seconds.trim().parse().ok()?),
        (_, millis, _) => Duration::from_millis(millis.unwrap_or(text).trim().parse().ok()?),
    };
    Some((!period.is_zero()).then_some(period))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_settings_apply_beside_bad_ones_and_the_last_wins() {
        let (options, ignored) = DebugOptions::parse(
            "stalls=5, stalls = 7,,gc=1,stalls=-1,stalls,stalls=1h,schedtrace=9,schedtrace=0,\
             deadlock=0,deadlock=2",
        );
        let stalls = Some(Duration::from_millis(7));
        assert_eq!(options, DebugOptions { stalls, deadlock: false, ..DebugOptions::default() });
        assert_eq!(ignored, ["gc=1", "stalls=-1", "stalls", "stalls=1h", "deadlock=2"]);
    }

    #[test]
    fn a_dumps_signal_is_given_as_people_write_it() {
        let parse = |value| DebugOptions::parse(&format!("dump={value}")).0.dump_signal;
        assert_eq!(
            ["QUIT", "SIGQUIT", "sigquit", "3", "1", "on"].map(parse),
            [Some(libc::SIGQUIT); 6]
        );
        assert_eq!(["Usr1", "off", "KILL"].map(parse), [Some(libc::SIGUSR1), None, None]);
        assert_eq!(DebugOptions::parse("dump=KILL").1, ["dump=KILL"]);
    }

    #[test]
    fn units_capitals_and_words_for_off_are_understood() {
        let (options, ignored) = DebugOptions::parse("0,Stalls=20 ms,schedtrace=2s,DEADLOCK=off");
        let [stalls, schedtrace] = [20, 2000].map(|millis| Some(Duration::from_millis(millis)));
        assert_eq!(
            options,
            DebugOptions { stalls, schedtrace, deadlock: false, ..DebugOptions::default() }
        );
        assert!(ignored.is_empty());
    }
}
