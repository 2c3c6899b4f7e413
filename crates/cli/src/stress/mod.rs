//! `ferroblas stress`: keeps devices at full load, and checks their rate and every result.

mod action;
mod cards;
mod chart;
mod load;
mod memory;
mod options;
mod plan;
mod progress;
mod record;
mod report;
mod rvs;
mod sensors;
mod supervisor;
mod trial;
mod verdict;
mod yaml;

pub use options::Options;

use crate::output::{self, Render};
use crate::status::{self, Failure, Outcome, Status, With};
use action::{Action, Skipped};
use anyhow::anyhow;
use cards::Card;
use plan::Job;
use record::Run;
use report::Report;
use supervisor::Supervisor;
use verdict::Verdict;

/// The groups of jobs that run together, in order, and what will not run.
fn plan(options: &Options) -> Outcome<(Vec<Vec<Job>>, Report)> {
    let actions = options.config.as_deref().map_or(Ok(vec![Ok(Action::default())]), rvs::read);
    let (actions, named) =
        (actions.with(Status::Usage)?, cards::named(&options.device).with(Status::CouldNotRun)?);
    let gpus = if named.is_empty() { cards::all() } else { Vec::new() };
    let (mut groups, mut report) = (Vec::new(), Report { runs: Vec::new(), skipped: Vec::new() });
    for action in actions {
        let Ok(mut action) = action.map_err(|skipped| report.skipped.push(skipped)) else {
            continue;
        };
        options.apply(&mut action).with(Status::Usage)?;
        let cards = match cards::select(&gpus, &action.selection) {
            _ if !named.is_empty() => named.clone(),
            Ok(cards) => cards,
            // A file is for GPUs, and must not pass on a machine that has lost them.
            Err(error) if options.config.is_some() => {
                let (name, module) = (action.name, "gst".into());
                report.skipped.push(Skipped { name, module, reason: error.to_string() });
                continue;
            }
            Err(_) => {
                status::warn("no GPU was found, so the host is tested; `ferroblas info` says why");
                vec![Card::host()]
            }
        };
        let (together, mut jobs) = (if action.parallel { cards.len() } else { 1 }, Vec::new());
        for mut job in cards.into_iter().map(|card| Job::new(&action, card)) {
            if let Err(error) = job.check(together) {
                report.runs.push(Run::new(job, 1));
                report
                    .runs
                    .last_mut()
                    .expect("it was pushed")
                    .end(Verdict::NotRun, error.to_string());
                continue;
            } else if jobs.is_empty() {
                job.action.injection = options.injection(&action).or(action.injection);
            }
            jobs.push(job);
        }
        groups.extend(jobs.chunks(together).map(<[Job]>::to_vec));
    }
    Ok((groups, report))
}

fn end(failure: Option<(Status, &'static str)>) -> Outcome {
    failure.map_or(Ok(()), |(status, reason)| Err(Failure(status, anyhow!(reason))))
}

pub fn run(options: &Options) -> Outcome {
    let outputs: [(_, Render<Report>); 3] = [
        (&options.json, |report| Ok(report.json())),
        (&options.rvs_json, |report| Ok(report.rvs_json())),
        (&options.svg, |report| chart::draw(&report.runs)),
    ];
    let outputs = output::Outputs::new(outputs)?;
    let (groups, mut report) = plan(options)?;
    let mut lines: Vec<_> = groups.iter().flatten().map(Job::describe).collect();
    for Run { job, reason, .. } in &report.runs {
        lines.push(format!(
            "{}: cannot run: {}",
            job.describe(),
            reason.as_deref().unwrap_or_default()
        ));
    }
    lines.extend(report.skipped.iter().map(|it| format!("{} is skipped: {}", it.name, it.reason)));
    if options.dry_run {
        status::print(&lines.join("\n"))?;
        let is_whole = report.runs.is_empty() && report.skipped.iter().all(|it| it.module != "gst");
        return end(report.failure().filter(|_| !is_whole || groups.is_empty()));
    }
    lines.iter().for_each(status::warn);

    status::catch_interrupts()?;
    let speaks_rvs = (options.rvs_lines || options.config.is_some()) && !outputs.has_stdout();
    let mut supervisor = Supervisor {
        start: std::time::Instant::now(),
        timeout: options.timeout,
        progress: progress::Progress::new(speaks_rvs),
        runs: report.runs,
        has_strays: false,
        hung: Vec::new(),
    };
    supervisor.runs.iter().for_each(|run| supervisor.progress.ended(run));
    groups.iter().for_each(|jobs| supervisor.run(jobs));
    report.runs = supervisor.runs;

    let written = outputs.write_with(&report.table(), &report);
    let outcome = status::verdict_first(end(report.failure()), written);
    if supervisor.has_strays {
        status::exit_now(outcome);
    }
    outcome
}
