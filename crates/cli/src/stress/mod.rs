//! `ferroblas stress`: keeps devices at full load, and checks their rate and every result.
//!
//! | Term | Meaning |
//! |---|---|
//! | Action | One test, from the flags or from an RVS file: a gemm, a schedule and the criteria |
//! | Job | An action on one card |
//! | Trial | The loop that a job's thread runs |
//! | Run | The record of one repeat of a job: its windows and its verdict |
//! | Burst | Products queued back to back, after which C is compared with the expected result |
//! | Window | The bursts over which one rate is measured |
//!
//! RVS is AMD's ROCm Validation Suite, and GST is its GPU stress test module.

mod action;
mod cards;
mod chart;
mod executor;
mod load;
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

/// Returns the jobs, in groups that each run in parallel, and a report of what cannot run.
fn plan(options: &Options) -> Outcome<(Vec<Vec<Job>>, Report)> {
    let actions = match &options.config {
        Some(path) => rvs::read(path).with(Status::Usage)?,
        None => vec![Ok(Action::default())],
    };
    let named = cards::named(&options.device).with(Status::CouldNotRun)?;
    let gpus = if named.is_empty() { cards::all() } else { Vec::new() };
    let mut groups = Vec::new();
    let mut report = Report { runs: Vec::new(), skipped: Vec::new() };
    for action in actions {
        let Ok(mut action) = action.map_err(|skipped| report.skipped.push(skipped)) else {
            continue;
        };
        options.apply(&mut action).with(Status::Usage)?;
        let cards = match cards::select(&gpus, &action.selection) {
            _ if !named.is_empty() => named.clone(),
            Ok(cards) => cards,
            // An RVS file is meant for GPUs. Falling back to the host would let it pass on a
            // machine that has lost them.
            Err(error) if options.config.is_some() => {
                let reason = error.to_string();
                report.skipped.push(Skipped { name: action.name, module: "gst".into(), reason });
                continue;
            }
            Err(_) => {
                status::warn("no GPU was found, so the host is tested; `ferroblas info` says why");
                vec![Card::host()]
            }
        };
        let parallel_jobs = if action.parallel { cards.len() } else { 1 };
        let mut jobs = Vec::new();
        for mut job in cards.into_iter().map(|card| Job::new(&action, card)) {
            if let Err(error) = job.check(parallel_jobs) {
                let mut run = Run::new(job, 1);
                run.end(Verdict::NotRun, error.to_string());
                report.runs.push(run);
                continue;
            }
            // `--inject` applies to the first device only.
            if jobs.is_empty() {
                job.action.injection = options.injection(&action).or(action.injection);
            }
            jobs.push(job);
        }
        groups.extend(jobs.chunks(parallel_jobs).map(<[Job]>::to_vec));
    }
    Ok((groups, report))
}

fn to_outcome(failure: Option<(Status, &'static str)>) -> Outcome {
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
        let all_can_run =
            report.runs.is_empty() && report.skipped.iter().all(|it| it.module != "gst");
        return to_outcome(report.failure().filter(|_| !all_can_run || groups.is_empty()));
    }
    lines.iter().for_each(status::warn);

    status::catch_interrupts()?;
    let prints_rvs_lines = (options.rvs_lines || options.config.is_some()) && !outputs.has_stdout();
    let mut supervisor = Supervisor {
        start: std::time::Instant::now(),
        timeout: options.timeout,
        progress: progress::Progress::new(prints_rvs_lines),
        runs: report.runs,
        has_abandoned_threads: false,
        hung: Vec::new(),
    };
    supervisor.runs.iter().for_each(|run| supervisor.progress.ended(run));
    groups.iter().for_each(|jobs| supervisor.run(jobs));
    report.runs = supervisor.runs;

    let written = outputs.write_with(&report.table(), &report);
    let outcome = status::verdict_first(to_outcome(report.failure()), written);
    if supervisor.has_abandoned_threads {
        status::exit_now(outcome);
    }
    outcome
}
