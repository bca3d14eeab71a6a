//! What is run when `program` is whatever file the user has open.

use crate::*;

const ONE_RUN: &str = "[run.shop]\nentry = \"app.main\"\nallow = [\"console\"]\n";

/// A folder with the package in `shop/`.
fn shop(manifest: &str) -> Project {
    let saying = |name, word| {
        format!("use console.println\nexport fn {name}() {{\n  println(\"{word}\")\n  ()\n}}\n")
    };
    Project::new(&[
        ("shop/cove.toml", manifest),
        ("shop/README.md", "A shop.\n"),
        ("shop/.cove/policy.cove", "// None yet.\n"),
        ("shop/.vscode/launch.json", "{}"),
        ("shop/app/main.cove", &saying("main", "app")),
        ("shop/app/more.cove", "fn more() {}\n"),
        ("shop/jobs/nightly.cove", &saying("nightly", "nightly")),
        ("shop/lib/lib.cove", "// Here is no\n// fn main() {}\nexport fn help() {}\n"),
    ])
}

/// The last line that is printed, or why it is not launched.
fn run(project: &Project, file: &str) -> Result<String, String> {
    let mut editor = Editor::start(project.root());
    let launch = editor.send("launch", json!({ "program": project.root().join(file) }));
    editor.send("configurationDone", json!({}));
    editor.outcome(launch)?;
    editor.event("terminated");
    Ok(editor.printed.lines().last().unwrap().into())
}

#[test]
fn any_file_of_a_package_starts_its_run() {
    let project = shop(ONE_RUN);
    for file in [
        "app/more.cove",
        "lib/lib.cove",
        "cove.toml",
        "README.md",
        ".cove/policy.cove",
        ".vscode/launch.json",
        "lib",
        "",
    ] {
        assert_eq!(run(&project, &format!("shop/{file}")).as_deref(), Ok("app"), "{file}");
    }
    assert!(run(&project, "").unwrap_err().contains("it is in no package"));
}

#[test]
fn a_package_without_runs_starts_its_main() {
    assert_eq!(run(&shop(""), "shop/lib/lib.cove").as_deref(), Ok("app"));
}

#[test]
fn of_several_runs_a_file_means_that_of_its_module_or_else_they_are_listed() {
    let project =
        shop(&format!("{ONE_RUN}[run.night]\nentry = \"jobs.nightly\"\nallow = [\"console\"]\n"));
    assert_eq!(run(&project, "shop/jobs/nightly.cove").as_deref(), Ok("nightly"));
    let refusal = run(&project, "shop/lib/lib.cove").unwrap_err();
    assert!(refusal.contains("`shop`") && refusal.contains("`night`"), "{refusal}");

    let mut editor = Editor::start(project.root());
    let mut ask = |program| {
        let found = editor.ok("targets", json!({ "program": program, "cwd": "shop" }));
        let mut names: Vec<_> =
            list(found, "targets").iter().map(|it| it["program"].to_string()).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(ask("cove.toml"), r#""night" "shop""#);
    assert_eq!(ask("night"), r#""night""#);
    assert_eq!(ask("absent"), "");
}
