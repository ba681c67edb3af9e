//! The `GMP_DEBUG` environment variable.

use crate::sys;
use std::env;
use std::sync::LazyLock;
use std::time::Duration;

const VALID: &str = "schedtrace=<milliseconds>, stalls=<milliseconds> and deadlock=<0 or 1>";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Options {
    pub schedtrace: Option<Duration>,
    pub stalls: Option<Duration>,
    pub deadlock: bool,
}

impl Options {
    /// Read once, so that a bad setting gets one warning however many runtimes start.
    pub fn of_process() -> Self {
        static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
            let text = env::var_os("GMP_DEBUG").unwrap_or_default();
            let text = text.to_string_lossy();
            let (options, ignored) = Options::parse(&text);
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
        let mut options = Self { schedtrace: None, stalls: None, deadlock: true };
        let settings = text.split(',').map(str::trim).filter(|setting| !setting.is_empty());
        let ignored = settings.filter(|setting| options.apply(setting).is_none()).collect();
        (options, ignored)
    }

    fn apply(&mut self, setting: &str) -> Option<()> {
        let (name, value) = setting.split_once('=')?;
        let value: u64 = value.trim().parse().ok()?;
        let period = (value > 0).then(|| Duration::from_millis(value));
        match name.trim() {
            "schedtrace" => self.schedtrace = period,
            "stalls" => self.stalls = period,
            "deadlock" if value <= 1 => self.deadlock = value == 1,
            _ => return None,
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_settings_apply_beside_bad_ones_and_the_last_wins() {
        let (options, ignored) = Options::parse(
            "stalls=5, stalls = 7,,gc=1,stalls=-1,stalls,stalls=1s,schedtrace=9,schedtrace=0,\
             deadlock=0,deadlock=2",
        );
        let stalls = Some(Duration::from_millis(7));
        assert_eq!(options, Options { schedtrace: None, stalls, deadlock: false });
        assert_eq!(ignored, ["gc=1", "stalls=-1", "stalls", "stalls=1s", "deadlock=2"]);
    }
}
