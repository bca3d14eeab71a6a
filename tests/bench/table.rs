//! Markdown tables of times and ratios.

use crate::measure::Timing;
use std::fmt;

pub struct Table {
    heads: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(heads: &'static [&'static str]) -> Table {
        Table { heads, rows: Vec::new() }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "| {} |", self.heads.join(" | "))?;
        writeln!(out, "|---|{}", "--:|".repeat(self.heads.len() - 1))?;
        self.rows.iter().try_for_each(|row| writeln!(out, "| {} |", row.join(" | ")))
    }
}

const MISSING: &str = "–";

pub fn milliseconds(timing: &Option<Timing>) -> String {
    timing.as_ref().map_or(MISSING.into(), |timing| match timing.time.as_secs_f64() * 1e3 {
        short @ ..20.0 => format!("{short:.1} ms"),
        long => format!("{long:.0} ms"),
    })
}

/// How many times as long `a` took as `b`.
pub fn ratio(a: &Option<Timing>, b: &Option<Timing>) -> Option<f64> {
    Some(a.as_ref()?.time.div_duration_f64(b.as_ref()?.time))
}

pub fn times(ratio: Option<f64>) -> String {
    ratio.map_or(MISSING.into(), |ratio| format!("{ratio:.2}×"))
}
