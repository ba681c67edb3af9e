//! "Which queue should I pick?", answered from a run's own figures.

use super::document::Block;
use crate::matrix::catalogue::{Suite, Topic};
use crate::matrix::compare::{Column, Ratio, distinct, geometric_mean};
use crate::matrix::report::{ENOUGH_SAMPLES, Report};
use crate::matrix::words::{self, times};

/// A smaller difference between two backends is not worth a change.
const WORTHWHILE: f64 = 1.1;

/// A backend against the default one, wherever both have figures.
struct Rival<'a> {
    name: &'a str,
    leads: Vec<(Column<'a>, Ratio)>,
}

impl<'a> Rival<'a> {
    fn all(report: &'a Report) -> Vec<Self> {
        let columns = Column::whole(report).filter(|it| it.result.row.suite == Suite::Runtime);
        let columns: Vec<_> = columns.collect();
        let rival = |name: &'a str| {
            let lead = |column: &Column<'a>| {
                let (ours, default) =
                    (column.spread(name)?, column.spread(&report.default_backend)?);
                let ratio = Ratio::between(ours, default, column.described().better);
                let is_thin =
                    |name| column.cell(name).is_none_or(|it| it.samples.len() < ENOUGH_SAMPLES);
                let tie = ratio.tie || is_thin(name) || is_thin(&report.default_backend);
                Some((*column, Ratio { tie, ..ratio }))
            };
            Self { name, leads: columns.iter().filter_map(lead).collect() }
        };
        (Column::contenders(&columns).into_iter())
            .filter(|cell| !cell.peer && cell.contender != report.default_backend)
            .map(|cell| rival(&cell.contender))
            .filter(|rival| rival.speed(None).is_some())
            .collect()
    }

    fn on(&self, topic: Topic) -> impl Iterator<Item = &(Column<'a>, Ratio)> {
        self.leads.iter().filter(move |(column, _)| column.described().topic == topic)
    }

    /// At one number of procs, or at all.
    fn speed(&self, procs: Option<usize>) -> Option<f64> {
        let leads = self.on(Topic::Throughput).filter(|it| procs.is_none() || it.0.procs == procs);
        geometric_mean(leads.map(|(_, ratio)| ratio.times))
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

    fn wins_and_losses(&self) -> [usize; 2] {
        [true, false].map(|ahead| self.gaps(Topic::Throughput, ahead).len())
    }

    fn describe(&self) -> String {
        let widest = |topic, ahead, claim: &str| {
            let (column, gap) = *self.gaps(topic, ahead).first()?;
            let place = words::at_procs(&column.result.row.name, column.procs);
            Some(format!("{} ({place})", claim.replace("{}", &times(gap))))
        };
        let claims = [
            (Topic::Throughput, "is up to {} faster", "is up to {} slower"),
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

pub fn blocks(report: &Report) -> Vec<Block> {
    let (default, rivals) = (&report.default_backend, Rival::all(report));
    let mut blocks = vec![Block::Heading("Which queue should I pick?".to_owned())];
    if rivals.is_empty() {
        let text = format!(
            "This run cannot tell: it has no throughput of {default} beside another backend's."
        );
        blocks.push(Block::Lead(text));
        return blocks;
    }
    let contenders = rivals.iter().filter_map(|rival| {
        let (speed, [wins, losses]) = (rival.speed(None)?, rival.wins_and_losses());
        (speed >= WORTHWHILE && wins > losses).then_some((rival.name, speed))
    });
    blocks.push(Block::Lead(match contenders.max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some((name, speed)) => {
            format!(
                "Pick {name}. Over this run it is {} as fast as {default}, the default.",
                times(speed)
            )
        }
        None => format!(
            "Keep {default}, the default. Over this run no other backend is clearly faster."
        ),
    }));
    blocks.push(Block::Paragraph(format!(
        "Each backend is set against {default}. Speed is the geometric mean over the throughput \
         rows. A difference is clear if it is {WORTHWHILE}× or more, and the ranges of \
         {ENOUGH_SAMPLES} or more samples are apart. The pick is a backend with that lead in \
         speed, and with more clear wins than losses."
    )));
    blocks.push(Block::Table(table(&rivals)));
    blocks.push(Block::List(rivals.iter().map(Rival::describe).collect()));
    blocks
}

fn table(rivals: &[Rival<'_>]) -> Vec<Vec<String>> {
    let procs = distinct(rivals.iter().flat_map(|it| &it.leads).map(|it| it.0.procs));
    let mut titles = vec!["backend".to_owned()];
    titles.extend(procs.iter().map(|&procs| words::at_procs("speed", procs)));
    titles.extend(["clear wins", "clear losses", "unclear"].map(str::to_owned));
    let line = |rival: &Rival<'_>| {
        let [wins, losses] = rival.wins_and_losses();
        let ties = rival.on(Topic::Throughput).count() - wins - losses;
        let mut line = vec![rival.name.to_owned()];
        line.extend(procs.iter().map(|&procs| rival.speed(procs).map(times).unwrap_or_default()));
        line.extend([wins, losses, ties].map(|count| count.to_string()));
        line
    };
    [titles].into_iter().chain(rivals.iter().map(line)).collect()
}
