//! Every token and every name of the examples. A seed picks one, and as many seeds as there are
//! places pick them all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::client::{Client, bytes, list};
use crate::support::seeds::try_seeds;
use crate::support::{Project, entries, repository, sources};

/// A prime, so that its multiples come to every place before they repeat one.
const STRIDE: usize = 104_729;

fn copy(from: &Path, to: &str, project: &Project) {
    for entry in entries(from) {
        let path = format!("{to}{}", entry.file_name().unwrap().display());
        match entry.is_dir() {
            true => copy(&entry, &format!("{path}/"), project),
            false => project.write(&path, fs::read(&entry).unwrap()),
        }
    }
}

/// A server on a copy of the examples, and each file and byte at which a word or a mark starts.
fn examples() -> (Client, Vec<(String, usize)>) {
    let (project, mut places) = (Project::new(&[]), Vec::new());
    copy(&repository("examples"), "", &project);
    for path in sources(project.root()) {
        let (file, text) =
            (path.strip_prefix(project.root()).unwrap(), fs::read_to_string(&path).unwrap());
        let starts = text.char_indices().filter(|&(at, it)| {
            !(it.is_whitespace() || is_in_word(it) && text[..at].ends_with(is_in_word))
        });
        places.extend(starts.map(|(at, _)| (file.display().to_string(), at)));
    }
    (Client::start(project), places)
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[test]
fn a_file_can_be_cut_off_at_any_token() {
    let (mut client, places) = examples();
    eprintln!("there are {} places", places.len());
    try_seeds(24, |seed| {
        let (file, cut) = &places[seed as usize * STRIDE % places.len()];
        client.close(file);
        let (whole, place) = (client.text(file), client.place(file, 0));
        // In each item before the cut, its name and its last variable.
        let outline = client.ask("textDocument/documentSymbol", place);
        let ranges =
            list(&outline).iter().map(|it| (bytes(&whole, &it["range"]), &it["selectionRange"]));
        let earlier = ranges.filter(|(range, _)| range.end <= *cut).flat_map(|(range, name)| {
            let variable = whole[range.clone()].rfind("let ").map(|at| range.start + at + 4);
            variable.into_iter().chain([bytes(&whole, name).start])
        });
        let hovers: Vec<_> = earlier.map(|at| (at, client.hover(client.place(file, at)))).collect();

        let place = client.set(file, &format!("{}‸", &whole[..*cut]));
        client.diagnostics(file);
        for request in [
            "hover",
            "definition",
            "documentHighlight",
            "documentSymbol",
            "completion",
            "signatureHelp",
            "codeLens",
        ] {
            client.ask(&format!("textDocument/{request}"), place.clone());
        }
        client.references(place.clone());
        client.fixes(place.clone());
        client.inline_values(place);
        let last_word =
            client.place(file, whole[..*cut].trim_end_matches(|it| !is_in_word(it)).len());
        _ = client.rename(last_word, "renamed");

        // An earlier function may need what is cut off, so that goes into another file of the module.
        let mut items = list(&outline).iter().map(|it| bytes(&whole, &it["range"]));
        let rest = items.find(|it| it.end > *cut).map_or("", |range| &whole[range.start..]);
        if !file.contains(".cove/") {
            let other = Path::new(file).with_file_name("_rest.cove").display().to_string();
            client.set(&other, rest);
            for (at, before) in hovers {
                assert_eq!(
                    client.hover(client.place(file, at)),
                    before,
                    "{file} at {at}, cut at {cut}"
                );
            }
            client.close(&other);
        }
        client.close(file);
    });
}

/// What a package's checks, tests and runs print, but for the excerpts of its source.
fn behaviour(project: &Project, package: &str) -> Vec<String> {
    let directory = project.root().join(package);
    let manifest = fs::read_to_string(directory.join("cove.toml")).unwrap();
    let runs = manifest.lines().filter_map(|line| line.strip_prefix("[run.")?.strip_suffix(']'));
    let mut commands = vec![vec!["check", "--deny-warnings"]];
    // Those tests hand names to a debugger in strings, which a rename leaves alone.
    commands.extend((package != "policies").then(|| vec!["test"]));
    // The others depend on the time, or on the order of their tasks.
    commands
        .extend(runs.filter(|_| !["jobs", "race"].contains(&package)).map(|run| vec!["run", run]));
    let lines = commands.iter().flat_map(|words| {
        let output = crate::support::cove(&directory, words);
        let lines = output.stdout.lines().map(String::from).collect::<Vec<_>>();
        lines.into_iter().chain([format!("{} ends with {}", words[0], output.status)])
    });
    lines.collect()
}

#[test]
fn any_name_can_be_changed_without_changing_the_program() {
    let (mut client, mut places) = examples();
    let (mut behaviours, mut tried) = (BTreeMap::new(), BTreeSet::new());
    places.retain(|(file, at)| client.text(file)[*at..].starts_with(char::is_alphabetic));
    eprintln!("there are {} words", places.len());
    try_seeds(16, |seed| {
        let (file, at) = &places[seed as usize * STRIDE % places.len()];
        let (place, text) = (client.place(file, *at), client.text(file));
        let Ok(range) = client.try_ask("textDocument/prepareRename", place.clone()) else { return };
        if !tried.insert(client.ask("textDocument/definition", place.clone()).to_string()) {
            return;
        }
        let package = file.split('/').next().unwrap();
        let before =
            behaviours.entry(package).or_insert_with(|| behaviour(&client.project, package));
        let name = format!("{}Zq", &text[bytes(&text, &range)]);
        let texts = client.rename(place, &name).unwrap();
        let originals: Vec<_> = texts.keys().map(|file| (file, client.text(file))).collect();
        texts.iter().for_each(|(file, text)| client.project.write(file, text));
        let mut after: Vec<_> =
            behaviour(&client.project, package).iter().map(|it| it.replace("Zq", "")).collect();
        originals.iter().for_each(|(file, text)| client.project.write(file, text));
        // Tests are listed by name.
        before.sort();
        after.sort();
        assert_eq!(after, *before, "{name} in {file}");
    });
}
