//! `cove check`.

use cove_lang::Program;
use cove_lang::diagnostic::Severity;
use cove_stdlib::package::{Error, Package, Policies};

use crate::args::Check;
use crate::terminal::{Status, err, out, renderer};

pub fn check(program: &mut Program, args: &Check) -> Status {
    let package = Package::open(program, &args.path)?;
    let checked = package.check(program, Policies::Included)?;
    let renderer = renderer(program);
    // These are not counted, so that a package that is clean for the original toolchain is here.
    for warning in package.manifest.runs.iter().filter_map(|run| run.warning.as_ref()) {
        err(&renderer.diagnostic(warning));
    }
    err(&renderer.diagnostics(&checked.diagnostics));

    let modules = &checked.sources.modules;
    let files: usize = modules.iter().map(|module| module.files.len()).sum();
    let count = |wanted| checked.diagnostics.iter().filter(|one| one.severity == wanted).count();
    let (warnings, notes) = (count(Severity::Warning), count(Severity::Note));
    let mut summary = format!("checked {} module(s), {files} file(s)", modules.len());
    for (count, what) in [(warnings, "warning"), (notes, "note")] {
        if count > 0 {
            summary += &format!(", {count} {what}(s)");
        }
    }
    out(&format!("{summary}\n"))?;
    if warnings > 0 && (args.deny_warnings || package.manifest.check.deny_warnings) {
        return Err(Error::Message("warnings are denied".into()));
    }
    Ok(0)
}
