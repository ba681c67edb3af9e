//! What each backend gains and loses against the default one, at the most.

use crate::matrix::catalogue::{Suite, Topic};
use crate::matrix::compare::{Column, Ratio, WORTHWHILE};
use crate::matrix::report::Report;
use crate::matrix::words::{self, times};

/// A backend against the default one, wherever that has an interval.
struct Rival<'a> {
    name: &'a str,
    leads: Vec<(Column<'a>, Ratio)>,
}

pub fn lines(report: &Report, rivals: &[&str]) -> Vec<String> {
    rivals.iter().map(|name| Rival::new(report, name).describe()).collect()
}

impl<'a> Rival<'a> {
    fn new(report: &'a Report, name: &'a str) -> Self {
        let columns = Column::whole(report).filter(|it| it.result.row.suite == Suite::Runtime);
        let columns = columns.filter(|it| it.metric != "cpu_time");
        let lead = |column: Column<'a>| {
            let estimate =
                column.estimate(column.cell(name)?, column.cell(&report.default_backend)?)?;
            Some((column, Ratio::estimated(estimate)))
        };
        Self { name, leads: columns.filter_map(lead).collect() }
    }

    fn on(&self, topic: Topic) -> impl Iterator<Item = &(Column<'a>, Ratio)> {
        self.leads.iter().filter(move |(column, _)| column.described().topic == topic)
    }

    /// Where it is ahead, or else behind, beyond the noise. The widest gap comes first.
    fn gaps(&self, topic: Topic, ahead: bool) -> Vec<(Column<'a>, f64)> {
        let gaps = self.on(topic).filter(|(_, ratio)| !ratio.tie);
        let gaps =
            gaps.map(|(column, it)| (*column, if ahead { it.times } else { it.times.recip() }));
        let mut gaps: Vec<_> = gaps.filter(|(_, gap)| *gap >= WORTHWHILE).collect();
        gaps.sort_by(|a, b| b.1.total_cmp(&a.1));
        gaps
    }

    fn describe(&self) -> String {
        let widest = |topic, ahead, claim: &str| {
            let (column, gap) = *self.gaps(topic, ahead).first()?;
            let place = words::at_procs(&column.result.row.name, column.procs);
            Some(format!("{} ({place})", claim.replace("{}", &times(gap))))
        };
        let claims = [
            (Topic::Throughput, "is up to {} faster", "is up to {} slower"),
            (Topic::Latency, "has up to {} less delay", "has up to {} more delay"),
            (Topic::Memory, "uses up to {} less memory", "uses up to {} more memory"),
            (
                Topic::Waits,
                "has a longest wait up to {} shorter",
                "has a longest wait up to {} longer",
            ),
        ];
        let side = |title: &str, ahead: bool| {
            let claims = claims.iter().filter_map(|&(topic, pro, con)| {
                widest(topic, ahead, if ahead { pro } else { con })
            });
            let claims = claims.collect::<Vec<_>>().join("; it ");
            if claims.is_empty() {
                format!("{title}: nothing clear.")
            } else {
                format!("{title}: it {claims}.")
            }
        };
        format!("{}. {} {}", self.name, side("For", true), side("Against", false))
    }
}
