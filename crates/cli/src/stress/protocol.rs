//! What the supervisor and a worker process say to each other, as one line of JSON each.
//!
//! The worker's standard input gets a [`Request`], and later an empty line for each repeat that it
//! may start. Its standard output carries [`Message`]s.

use super::cards::Survey;
use super::placement::Placement;
use super::plan::Job;
use super::sensors::Reading;
use super::trial::{Event, Window};
use super::verdict::Verdict;
use serde::{Deserialize, Serialize};

/// The only argument of a worker process.
pub const WORKER_FLAG: &str = "--stress-worker";
/// Comes before each message, since drivers print to standard output too.
pub const MARKER: &str = "\u{1e}ferroblas ";

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Find the devices with these names, or every GPU.
    Survey(Vec<String>),
    Run(Box<Job>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    Survey(Survey),
    /// The memory is allocated.
    Placed(Placement),
    Event(Event),
    /// A window, with its `end` counted from the worker's start, and the sensors just after it.
    Window(Window, Reading),
    /// The sensors before the first product, before the end of a repeat, or after a failure.
    Reading(Reading),
    /// The last message, with the failure if there was one.
    End(Option<(Verdict, String)>),
}
