//! Tests the Cove in `README.md` and `docs/`.
//!
//! A block fenced as `cove` is a whole file. It is checked, tested, and run if it has a `main`, against
//! the markers that `support/case.rs` lists. A block fenced as `cove fragment` is only parsed.
//!
//! A block fenced as `console` that starts with `$ cove`, perhaps after `$ cd DIRECTORY`, is
//! replayed. One that starts at the prompt goes on from the one before. In either, `...` stands for
//! any text.

mod support;

use cove_lang::source::SourceId;
use cove_lang::syntax::{is_incomplete, parse_entry};
use libtest_mimic::{Arguments, Failed, Trial};
use support::case::Case;
use support::{Project, command, cove, entries, finish, repository};

const PROMPTS: [&str; 5] =
    ["(cove) ", "[what-if] (cove) ", "[past] (cove) ", "[stopped] (cove) ", "[policy] (cove) "];

fn main() {
    let pages = [entries(&repository("")), entries(&repository("docs"))].concat();
    let mut trials = Vec::new();
    for page in pages.iter().filter(|path| path.extension().is_some_and(|end| end == "md")) {
        let name = page.strip_prefix(repository("")).unwrap().display();
        for Block { line, language, text } in blocks(&std::fs::read_to_string(page).unwrap()) {
            let launch = text.lines().find(|line| !line.starts_with("$ cd ")).unwrap_or_default();
            let test = match language {
                "console" if launch.starts_with("$ cove ") => replay,
                "cove" => check_file,
                "cove fragment" => parse_fragment,
                _ => continue,
            };
            trials.push(Trial::test(format!("{name}:{line}"), move || test(&text)));
        }
    }
    trials.push(Trial::test("docs/commands.md is up to date", check_commands_page));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check_commands_page() -> Result<(), Failed> {
    let (output, path) =
        (cove(&repository("tests/debugger"), &["run", "manual"]), repository("docs/commands.md"));
    if output.status != 0 {
        return Err(output.into());
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &output.stdout)?;
    }
    match std::fs::read_to_string(path)? == output.stdout {
        true => Ok(()),
        false => Err("it is stale: run this test with UPDATE_DOCS=1".into()),
    }
}

fn replay(text: &str) -> Result<(), Failed> {
    let moved = text.strip_prefix("$ cd ").and_then(|rest| rest.split_once('\n'));
    let (directory, text) = moved.unwrap_or(("", text));
    let (launch, shown) = text.split_once('\n').unwrap_or((text, ""));
    let words = shlex::split(launch).ok_or("the command is badly quoted")?;
    let output = finish(&mut command(&repository(directory), &words[2..]), &typed(shown));

    // What follows the last prompt answers the end of the input.
    let both = output.stdout.clone() + &output.stderr;
    let actual = both.rsplit_once(PROMPTS[0]).map_or(&*both, |it| it.0).trim_end_matches("[past] ");
    let mut pieces = shown.split("...");
    let mut unread = actual.strip_prefix(pieces.next().unwrap_or_default());
    for piece in pieces.map(|piece| piece.trim_start_matches('\n')) {
        unread = unread.and_then(|rest| Some(rest.split_once(piece)?.1));
    }
    match unread {
        Some(rest) if rest.is_empty() || shown.ends_with("...\n") => Ok(()),
        _ => Err(format!("the transcript is now\n{output}").into()),
    }
}

/// What follows each prompt, with the further lines of a function.
fn typed(transcript: &str) -> String {
    let (mut input, mut lines) = (String::new(), transcript.lines());
    while let Some(line) = lines.next() {
        let Some(prompt) = PROMPTS.iter().find(|it| line.starts_with(**it)) else { continue };
        let mut entry = line[prompt.len()..].to_string();
        while entry.starts_with("fn ")
            && is_incomplete(&entry)
            && let Some(more) = lines.next()
        {
            entry += &format!("\n{}", &more[prompt.len()..]);
        }
        input += &format!("{entry}\n");
    }
    input
}

fn check_file(text: &str) -> Result<(), Failed> {
    let project = Project::file(text);
    let case = Case::read(&project.root().join("main.cove"));
    let declares =
        |start| text.lines().any(|it| it.trim_start_matches("export ").starts_with(start));
    match declares("test fn ").then(|| project.cove("test main.cove")) {
        Some(tested) if tested.status != 0 => Err(tested.into()),
        _ if declares("fn main(") || declares("async fn main(") => case.check(),
        _ => case.check_diagnostics(),
    }
}

fn parse_fragment(text: &str) -> Result<(), Failed> {
    let mut errors = Vec::new();
    parse_entry(SourceId(0), text, &mut errors);
    errors.first().map_or(Ok(()), |error| Err(error.message.as_str().into()))
}

/// Fenced code, and the line of its opening fence.
struct Block<'a> {
    line: usize,
    language: &'a str,
    text: String,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let mut found: Vec<Block> = Vec::new();
    let mut lines = page.lines().zip(1..);
    while let Some((opener, line)) = lines.next() {
        if let Some(language) = opener.trim().strip_prefix("```") {
            let inside = lines.by_ref().take_while(|(text, _)| text.trim() != "```");
            let text: String = inside.map(|(text, _)| format!("{text}\n")).collect();
            let goes_on = language == "console" && PROMPTS.iter().any(|it| text.starts_with(it));
            match found.iter_mut().rfind(|block| goes_on && block.language == language) {
                Some(earlier) => earlier.text += &text,
                None => found.push(Block { line, language, text }),
            }
        }
    }
    found
}
