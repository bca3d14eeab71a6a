//! The results of a run of tests, as files for other programs: JUnit XML for CI, and JSON for editors.

use std::path::PathBuf;
use std::time::Duration;

use cove_lang::Program;
use cove_lang::defs::FunctionId;
use cove_lang::report::{Renderer, printable};
use cove_lang::source::Span;
use cove_stdlib::package::Error;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::diff::Comparison;
use super::explain::Explanation;

#[derive(Serialize)]
pub struct TestResult {
    /// `module.name`.
    name: String,
    #[serde(flatten)]
    place: Place,
    seconds: f64,
    failure: Option<Failure>,
}

#[derive(Serialize)]
struct Failure {
    code: &'static str,
    message: String,
    /// The innermost in the user's code.
    #[serde(flatten)]
    place: Place,
    actual: Option<String>,
    expected: Option<String>,
    printed: String,
    /// All that standard error was told.
    report: String,
}

#[derive(Serialize)]
struct Place {
    /// From the root of the package.
    file: String,
    #[serde(serialize_with = "lossily")]
    path: PathBuf,
    line: u32,
}

fn lossily<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Place {
    fn of(program: &Program, span: Span) -> Place {
        let source = &program.sources[span.source];
        Place {
            file: source.name.clone(),
            path: source.path.clone().unwrap_or_default(),
            line: source.line(span.start),
        }
    }
}

impl TestResult {
    pub fn new(
        program: &Program,
        test: FunctionId,
        time: Duration,
        why: Option<Explanation>,
    ) -> TestResult {
        let (name, span) = (program.function_name(test), program.defs.functions[test].name_span);
        let failure = why.map(|why| {
            let mut spans = why.trace.steps.iter().map(|step| step.span);
            let span = spans.find(|it| program.sources[it.source].path.is_some()).unwrap_or(span);
            let values =
                Comparison::of(&why.trace.message).map(|it| (it.actual.into(), it.expected.into()));
            let (actual, expected) = values.unzip();
            let report = why.render(
                &name,
                Renderer { sources: &program.sources, colour: false, links_from: None },
            );
            let (code, message, place) =
                (why.trace.code, why.trace.message, Place::of(program, span));
            Failure { code, message, place, actual, expected, printed: why.printed, report }
        });
        TestResult { name, place: Place::of(program, span), seconds: time.as_secs_f64(), failure }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    fn module_and_name(&self) -> (&str, &str) {
        self.name.rsplit_once('.').unwrap_or_default()
    }

    fn case(&self) -> TestCase {
        let mut status = TestCaseStatus::success();
        if let Some(Failure { code, message, report, .. }) = &self.failure {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(*code).set_message(for_xml(message)).set_description(for_xml(report));
        }
        let (module, name) = self.module_and_name();
        let mut case = TestCase::new(name, status);
        case.set_classname(for_xml(module)).set_time(Duration::from_secs_f64(self.seconds));
        case.extra.insert("file".into(), for_xml(&self.place.file).into());
        case.extra.insert("line".into(), self.place.line.to_string().into());
        case.system_out = self.failure.as_ref().map(|it| for_xml(&it.printed).into());
        case
    }
}

/// XML has no way to write the controls, nor these two.
fn for_xml(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Each module is a suite.
pub fn junit(results: &[TestResult]) -> Result<String, Error> {
    let total = |results: &[TestResult]| {
        Duration::from_secs_f64(results.iter().fold(0.0, |sum, it| sum + it.seconds))
    };
    let mut report = quick_junit::Report::new("cove test");
    for module in results.chunk_by(|a, b| a.module_and_name().0 == b.module_and_name().0) {
        let mut suite = TestSuite::new(for_xml(module[0].module_and_name().0));
        suite.set_time(total(module)).add_test_cases(module.iter().map(TestResult::case));
        report.add_test_suite(suite);
    }
    let text = report.set_time(total(results)).to_string();
    text.map_err(|error| Error::Message(format!("cannot make the JUnit report: {error}")))
}

pub fn json(results: &[TestResult]) -> String {
    format!("{:#}\n", serde_json::json!({ "tests": results }))
}
