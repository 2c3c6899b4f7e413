//! A profile as a text table.

use crate::{Profile, Totals};
use std::fmt::{self, Display};

/// A time in three or four digits, with its unit.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| seconds >= unit).unwrap_or((1e-9, "ns"));
    format!("{:.1$} {name}", seconds / unit, if seconds < 10.0 * unit { 2 } else { 1 })
}

impl Profile {
    /// A table of the time by routine, with totals, and then one of the most time-consuming
    /// distinct calls. `shapes` is the number of calls to list.
    pub fn table(&self, shapes: usize) -> impl Display {
        fmt::from_fn(move |f| {
            for library in self.bypassed_by() {
                writeln!(
                    f,
                    "This profile is partial: what the LAPACK in {library} does by itself is not counted.\n"
                )?;
            }
            let total = self.total();
            let rows = self.rows();
            let routines = self.by_routine().into_iter().map(|row| (row.name(), row.totals));
            write_lines(f, "routine", routines.chain([("total".into(), total)]), &total)?;
            if shapes == 0 {
                return Ok(());
            }
            let (shown, hidden) = rows.split_at(shapes.min(rows.len()));
            let shown = shown.iter().map(|row| match row.call {
                Some(call) => (row.on_device(call), row.totals),
                None => (format!("{}, further shapes", row.name()), row.totals),
            });
            let mut rest = Totals::default();
            hidden.iter().for_each(|row| rest += row.totals);
            let rest = (!hidden.is_empty()).then(|| (format!("{} more", hidden.len()), rest));
            f.write_str("\n\n")?;
            write_lines(f, "call", shown.chain(rest), &total)
        })
    }
}

/// The [`table`](Profile::table) with 15 shapes.
impl Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table(15).fmt(f)
    }
}

/// Writes one table, with the first column aligned left and the others right. Shares are of
/// `total`.
fn write_lines(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    rows: impl Iterator<Item = (String, Totals)>,
    total: &Totals,
) -> fmt::Result {
    let cells = |(name, totals): (String, Totals)| {
        let seconds = totals.time.as_secs_f64();
        [
            name,
            totals.calls.to_string(),
            duration(seconds),
            format!("{:.1}%", 100.0 * seconds / total.time.as_secs_f64().max(1e-9)),
            format!("{:.2e}", totals.flops as f64),
            format!("{:.1}", totals.gflops()),
            format!("{:.1}", totals.gbytes()),
        ]
    };
    let header = [title, "calls", "time", "share", "flops", "Gflop/s", "GB/s"].map(String::from);
    let lines: Vec<_> = [header].into_iter().chain(rows.map(cells)).collect();
    let widths: [usize; 7] =
        std::array::from_fn(|at| lines.iter().map(|line| line[at].len()).max().unwrap_or(0));
    for (number, line) in lines.iter().enumerate() {
        write!(f, "{}{:2$}", if number == 0 { "" } else { "\n" }, line[0], widths[0])?;
        (1..line.len()).try_for_each(|at| write!(f, "  {:>1$}", line[at], widths[at]))?;
    }
    Ok(())
}
