//! Renders a session's replies as text, for a terminal or an editor's console.
//!
//! Invariant: nothing from the program, its source or a policy reaches the output as a control
//! character, apart from the colours of a report that the toolchain has drawn.

use anstyle::{AnsiColor, Style};
use cove_lang::report::printable;
use cove_lang::syntax::{Class, classify};
use cove_stdlib::monitor::front_end::{
    EndView, Ending, FrameView, Listing, NamedValue, Reason, Reply, StopView,
};

/// In characters. Beyond it a line of source is cut.
const LONGEST_LINE: usize = 400;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy)]
pub struct Painter {
    pub colour: bool,
    /// Whether a stop shows the lines around its own, as it does for a person at a terminal.
    pub shows_context: bool,
}

impl Painter {
    /// Whole lines, each with its break.
    pub fn reply(self, reply: &Reply) -> String {
        match reply {
            Reply::Message(text) | Reply::Log(text) => self.line(Style::new(), text),
            Reply::Notice(text) | Reply::Moved(_, text) | Reply::Deleted(_, text) => {
                self.line(YELLOW, text)
            }
            // A problem may be a compiler's report, which has its own heading.
            Reply::Problem(text) if text.contains("error[") => self.report(text),
            Reply::Problem(text) => format!("{}: {}\n", self.paint(RED, "error"), printable(text)),
            Reply::Report(text) => self.report(text),
            Reply::Stopped(stop) => self.stop(stop),
            Reply::Ended(end) => self.end(end),
            Reply::Frames(frames) => {
                frames.iter().map(|frame| self.frame(frame, frames.len() > 1)).collect()
            }
            Reply::Listing(listing) => self.listing(listing, true),
            Reply::Values(values) => values.iter().map(|value| self.value(value)).collect(),
            Reply::Rows(rows) => columns(rows),
            Reply::Progress(_) | Reply::Completions(..) => String::new(),
        }
    }

    fn paint(self, style: Style, text: &str) -> String {
        let text = printable(text);
        if self.colour && !style.is_plain() { format!("{style}{text}{style:#}") } else { text }
    }

    fn line(self, style: Style, text: &str) -> String {
        self.paint(style, text) + "\n"
    }

    /// Lets through the escapes that set a colour, and no others.
    fn report(self, text: &str) -> String {
        let mut pieces = text.trim_end().split('\x1b');
        let first = printable(pieces.next().unwrap_or_default());
        let rest = pieces.map(|piece| {
            let after = piece
                .strip_prefix('[')
                .map(|it| it.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';'));
            match after.is_some_and(|after| self.colour && after.starts_with('m')) {
                true => format!("\x1b{}", printable(piece)),
                false => printable(&format!("\x1b{piece}")),
            }
        });
        std::iter::once(first).chain(rest).chain(["\n".into()]).collect()
    }

    fn stop(self, stop: &StopView) -> String {
        let is_bad = matches!(stop.reason, Reason::Fault | Reason::Failure);
        let mut text = stop.report.as_deref().map(|report| self.report(report)).unwrap_or_default();
        text += &self.line(if is_bad { RED } else { BOLD }, &stop.headline);
        text.extend(
            stop.listing.iter().map(|listing| self.listing(listing, self.shows_context && !is_bad)),
        );
        for detail in &stop.details {
            text += &if detail.contains("error[") {
                self.report(detail)
            } else {
                self.line(YELLOW, detail)
            };
        }
        text.extend(stop.displays.iter().map(|value| self.value(value)));
        text
    }

    fn end(self, EndView { ending, instructions }: &EndView) -> String {
        let (before, how) = match ending {
            Ending::Finished => (None, "finished".into()),
            Ending::Failed(error) => (Some(Reply::Problem(error.clone())), "finished".into()),
            Ending::Faulted(_) => (None, "ended in a fault".into()),
            Ending::Exited(status) => (None, format!("exited with status {status}")),
            Ending::Interrupted => (None, "was halted".into()),
        };
        let before = before.map(|reply| self.reply(&reply)).unwrap_or_default();
        before + &self.line(BOLD, &format!("the run {how} after {instructions} instruction(s)."))
    }

    fn frame(self, frame: &FrameView, is_one_of_many: bool) -> String {
        let mut text = String::new();
        if frame.omitted > 0 {
            text += &self.line(DIM, &format!("... {} more call(s)", frame.omitted));
        }
        text.extend(
            frame.spawned.map(|task| self.line(DIM, &format!("task {task} was spawned by"))),
        );
        let style = match frame {
            FrameView { is_library: true, .. } => DIM,
            FrameView { is_selected: true, .. } => BOLD,
            _ => Style::new(),
        };
        let (at, index) = (&frame.location, frame.index);
        let old = if frame.is_outdated { " (old code)" } else { "" };
        let selected =
            if frame.is_selected && is_one_of_many && index > 0 { " (selected)" } else { "" };
        text + &self.line(
            style,
            &format!(
                "#{index}  {} at {}:{}:{}{old}{selected}",
                frame.function, at.name, at.line, at.column
            ),
        )
    }

    fn listing(self, listing: &Listing, with_context: bool) -> String {
        let lines = listing.lines.iter().zip(listing.first_line..);
        let shown = lines
            .filter(|&(_, number)| with_context || number == listing.location.line)
            .map(|(text, number)| {
                let pointer =
                    match (number == listing.location.line, listing.marked.contains(&number)) {
                        (true, _) => self.paint(YELLOW.bold(), ">"),
                        (_, true) => self.paint(RED, "*"),
                        _ => " ".into(),
                    };
                let cut = text
                    .char_indices()
                    .nth(LONGEST_LINE)
                    .map(|(end, _)| format!("{}…", &text[..end]));
                let line = format!(
                    "{pointer} {} {}",
                    self.paint(DIM, &format!("{number:>4} |")),
                    self.source(cut.as_ref().unwrap_or(text))
                );
                format!("{}\n", line.trim_end())
            });
        let note = listing
            .is_outdated
            .then(|| self.line(YELLOW, "this call is running the text from before an edit"));
        shown.chain(note).collect()
    }

    /// Cove, highlighted.
    pub fn source(self, text: &str) -> String {
        let (mut painted, mut done) = (String::new(), 0);
        for (range, class) in if self.colour { classify(text) } else { Vec::new() } {
            painted += &printable(&text[done..range.start]);
            painted += &self.paint(style_of(class), &text[range.clone()]);
            done = range.end;
        }
        painted + &printable(&text[done..])
    }

    fn value(self, value: &NamedValue) -> String {
        let name = self.paint(CYAN, &value.name);
        match value.note.as_str() {
            "error" => format!("{name}: {}\n", self.paint(DIM, &value.text)),
            // The value of an entry has no name.
            "" if value.name.is_empty() => {
                format!(
                    "{}{}\n",
                    self.source(&value.text),
                    self.paint(DIM, &format!(": {}", value.type_name))
                )
            }
            "" => format!("{name} = {}\n", self.source(&value.text)),
            note => format!(
                "{name} = {}  {}\n",
                self.source(&value.text),
                self.paint(DIM, &format!("({note})"))
            ),
        }
    }
}

fn style_of(class: Class) -> Style {
    match class {
        Class::Keyword => AnsiColor::Magenta.on_default(),
        Class::String => AnsiColor::Green.on_default(),
        Class::Constant => YELLOW,
        Class::Type => CYAN,
        Class::Comment => DIM,
    }
}

/// A cell that is much wider than the rest does not set its column's width.
fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let widths = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count());
        widths.filter(|&width| width <= 60).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{:width$}", printable(cell)))
            .collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
