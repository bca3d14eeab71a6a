//! What a step of a dialogue can expect, and what a driver reports of it.

use crate::scenario::Line;

/// What came of one step, in terms that every front end can give.
#[derive(Debug, Default)]
pub struct Seen {
    /// Everything that the user was shown as text, the program's output included.
    pub text: String,
    pub stop: Option<Stop>,
    pub has_ended: bool,
    /// Why the step could not be carried out.
    pub refusal: Option<String>,
    /// Where a new breakpoint has come to be.
    pub bound: Option<Line>,
    /// Names with their values: the one that was printed or set, or all the locals.
    pub values: Vec<(String, String)>,
    /// Innermost first, without the library's.
    pub frames: Vec<Frame>,
}

#[derive(Debug)]
pub struct Stop {
    /// `entry`, `step`, `breakpoint` (which an observer is too), `watchpoint`, `catch`, `fault`,
    /// `failure` or `beginning`.
    pub reason: &'static str,
    pub task: u64,
    pub frame: Frame,
}

#[derive(Debug)]
pub struct Frame {
    pub function: String,
    pub line: Line,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    /// `at @label` or `at @label:COLUMN`: it stops there.
    At(Line, Option<u32>),
    /// `in module.name`
    In(String),
    /// `for REASON`
    For(String),
    /// `task N`
    Task(u64),
    /// `ended`
    Ended,
    /// `stays`: it neither stops anew nor ends.
    Stays,
    /// `bound @label`
    Bound(Line),
    /// `is VALUE`
    Is(String),
    /// `has NAME = VALUE`
    Has(String, String),
    /// `names A B`: exactly these are listed.
    Names(Vec<String>),
    /// `frames @inner @outer`: exactly these, not counting the library's.
    Frames(Vec<Line>),
    /// `says TEXT`. Several of them must be said in that order.
    Says(String),
    /// `never TEXT`
    Never(String),
    /// `refused TEXT`. Any other refusal is a failure.
    Refused(String),
}

impl Expectation {
    pub fn parse(text: &str) -> Option<Expectation> {
        use Expectation::*;
        let (word, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let line = |text| Line::parse(text).map(|(line, _)| line);
        match word {
            "at" => Line::parse(rest).map(|(line, column)| At(line, column)),
            "in" => Some(In(rest.into())),
            "for" => Some(For(rest.into())),
            "task" => rest.parse().ok().map(Task),
            "ended" => Some(Ended),
            "stays" => Some(Stays),
            "bound" => line(rest).map(Bound),
            "is" => Some(Is(rest.into())),
            "has" => rest.split_once(" = ").map(|(name, value)| Has(name.into(), value.into())),
            "names" => Some(Names(rest.split_whitespace().map(String::from).collect())),
            "frames" => rest.split(' ').map(line).collect::<Option<_>>().map(Frames),
            "says" => Some(Says(rest.into())),
            "never" => Some(Never(rest.into())),
            "refused" => Some(Refused(rest.into())),
            _ => None,
        }
    }
}

impl Seen {
    pub fn check(&self, expectations: &[Expectation]) -> Result<(), String> {
        let may_refuse = expectations.iter().any(|it| matches!(it, Expectation::Refused(_)));
        if let Some(refusal) = self.refusal.as_ref().filter(|_| !may_refuse) {
            return Err(format!("refused: {refusal}"));
        }
        let mut unread = &*self.text;
        match expectations.iter().find(|it| !self.meets(it, &mut unread)) {
            Some(unmet) => Err(format!("expected {unmet:?}")),
            None => Ok(()),
        }
    }

    fn meets(&self, expectation: &Expectation, unread: &mut &str) -> bool {
        use Expectation::*;
        let stop = |test: &dyn Fn(&Stop) -> bool| self.stop.as_ref().is_some_and(test);
        match expectation {
            At(line, column) => stop(&|Stop { frame, .. }| {
                frame.line == *line && column.is_none_or(|it| it == frame.column)
            }),
            In(function) => stop(&|stop| stop.frame.function == *function),
            For(reason) => stop(&|stop| stop.reason == reason),
            Task(task) => stop(&|stop| stop.task == *task),
            Ended => self.has_ended,
            Stays => self.stop.is_none() && !self.has_ended,
            Bound(line) => self.bound.as_ref() == Some(line),
            Is(value) => self.values.last().is_some_and(|(_, seen)| seen == value),
            Has(name, value) => self.values.contains(&(name.clone(), value.clone())),
            Names(names) => self.values.iter().map(|(name, _)| name).eq(names),
            Frames(lines) => self.frames.iter().map(|frame| &frame.line).eq(lines),
            Says(text) => unread.split_once(&**text).map(|(_, rest)| *unread = rest).is_some(),
            Never(text) => !self.text.contains(&**text),
            Refused(text) => self.refusal.as_ref().is_some_and(|it| it.contains(&**text)),
        }
    }
}
