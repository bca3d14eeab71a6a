//! `cove.toml`, the walk that finds modules, and what a target names.

mod support;

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use insta::assert_snapshot;
use support::{BINARY, Project, cove, finish};

const READS_ENV: &str = "use console.println
use env
fn main() -> Result<Unit, Error> { println(\"{env.get(\"NO_COLOR\")}\") }";

fn package(manifest: &str) -> Project {
    Project::new(&[("cove.toml", manifest), ("app/main.cove", READS_ENV)])
}

fn assert_refused(project: &Project, line: &str, part: &str) {
    let output = project.cove(line);
    assert!(output.stderr.starts_with("error") && output.stderr.contains(part), "{part}: {output}");
    assert_eq!((output.stdout.as_str(), output.status), ("", 1));
}

const GRANTED: &str = "[run.app]\nentry = \"app.main\"\nallow = [\"console\", \"env\"]\n";

#[test]
fn every_key_is_accepted() {
    let project = package(
        "\u{feff}# A comment.\r
        [run.app]\r
        entry = 'app.main'
        allow = ['console', 'env', 'unheard-of']
        deadline = '1h'
        max_host_calls = 2
        max_tasks = 0
        generates = 'app/made.cove'
        manual = true
        trace = '-'
        [check]
        deny_warnings = true
        [test]
        allow_real = ['clock']
        cases = 1",
    );
    for (line, stdout) in [("run app", "Some(1)\n"), ("check", "checked 1 module(s), 1 file(s)\n")]
    {
        let output = project.cove(line);
        assert_eq!((output.stdout.as_str(), output.status), (stdout, 0), "{output}");
        assert!(output.stderr.starts_with("warning[cove::package::trace]"), "{output}");
    }
}

#[test]
fn a_mistake_in_the_manifest_is_located() {
    let mistakes = [
        "[run.app",
        "[runs.app]",
        "run = 1",
        "[run]\nentry = 'app.main'",
        "[run.app]",
        "[run.app]\nentry = 'main'",
        "[run.app]\nentry = 'app.main'\nfuel = 10",
        "[run.app]\nentry = 'app.main'\nallow = 'console'",
        "[run.app]\nentry = 'app.main'\ndeadline = 5",
        "[run.app]\nentry = 'app.main'\ndeadline = '5 s'",
        "[run.app]\nentry = 'app.main'\nmax_tasks = -1",
        "[run.app]\nentry = 'app.main'\ngenerates = '../made.cove'",
        "[check]\ndeny_warning = true",
        "[test]\ncases = 0",
    ];
    let reports = mistakes.map(|manifest| {
        let output = package(manifest).cove("check");
        assert_eq!(output.status, 1);
        format!("{manifest}\n=> {}\n\n", output.stderr.lines().take(2).collect::<String>())
    });
    assert_snapshot!(reports.concat());
}

#[test]
fn the_manifest_can_deny_warnings() {
    let project = package("[check]\ndeny_warnings = true");
    project.write("app/more.cove", "export fn undocumented() {}");
    assert_eq!(project.cove("check").status, 1);
}

#[test]
fn a_flag_overrides_the_manifest() {
    let project = package(&format!("{GRANTED}max_host_calls = 1"));
    assert_refused(&project, "run app", "host-call limit of 1 exceeded");
    assert_eq!(project.cove("run app --max-host-calls 2").stdout, "Some(1)\n");
}

#[test]
fn the_root_is_found_from_below() {
    let project = package(GRANTED);
    assert_eq!(cove(&project.root().join("app"), &["run", "app"]).stdout, "Some(1)\n");
    assert_eq!(cove(&project.root().join("app"), &["run", "main.cove"]).stdout, "Some(1)\n");
    assert_eq!(project.cove("check app").stdout, "checked 1 module(s), 1 file(s)\n");
}

#[test]
fn a_file_gets_the_grants_of_the_first_run_that_names_it() {
    let bare = "[run.another]\nentry = \"app.main\"\n";
    assert_eq!(package(&format!("{GRANTED}{bare}")).cove("run app/main.cove").stdout, "Some(1)\n");
    for manifest in [&format!("{bare}{GRANTED}"), ""] {
        assert_refused(&package(manifest), "run app/main.cove", "`env` capability");
    }
    assert_eq!(package("").cove("run app/main.cove --allow files,env").stdout, "Some(1)\n");
}

#[test]
fn a_file_that_the_walk_skips_is_a_package_by_itself() {
    let project = package(GRANTED);
    project.write("app/broken.cove", "fn");
    project.write("target/é 語.cove", READS_ENV);
    assert_eq!(project.cove("run 'target/é 語.cove' --allow env").stdout, "Some(1)\n");
}

#[test]
fn a_target_that_names_nothing_says_what_is_missing() {
    let project = package("[run.report]\nentry = 'app.mian'\n[run.other]\nentry = 'ap.main'");
    assert_refused(&project, "run reprot", "did you mean `report`?");
    assert_refused(&project, "run x", "its runs are `report`, `other`");
    assert_refused(&project, "run report", "the module `app` has no function `mian`");
    assert_refused(&project, "run other", "the package has no module `ap`");
}

#[test]
fn a_file_with_another_ending_is_told_so() {
    let project = Project::new(&[("X.COVE", "fn main() {}"), ("x.txt", "fn main() {}")]);
    for line in
        ["run X.COVE", "check X.COVE", "test X.COVE", "debug X.COVE", "run x.txt", "check x.txt"]
    {
        assert_refused(&project, line, "the name must end in `.cove`, in lower case");
    }
    project.write("cove.toml", "");
    assert_refused(&project, "run X.COVE", "`X.COVE` is not a source file");
    assert_refused(&project, "check X.COVE", "`X.COVE` is not a source file");
}

#[test]
fn warnings_follow_the_errors_and_a_run_shows_none_without_them() {
    let project = package(GRANTED);
    project.write("app/more.cove", "export fn undocumented() {}");
    assert_eq!(project.cove("run app").stderr, "");
    project.write("app/wrong.cove", "fn wrong() -> Int { true }");
    for line in ["run app", "check", "test"] {
        assert_refused(&project, line, "\nwarning[");
        assert!(project.cove(line).stderr.ends_with("\n1 error(s)\n"));
    }
}

#[test]
fn policies_are_checked_and_tested_but_not_run() {
    let project = package(GRANTED);
    let policy = "test fn same() -> Result<Unit, Error> { Ok(()) }";
    project.write(".cove/one.cove", policy);
    project.write(".cove/too-deep.cove", policy);
    project.write(".cove/subject/main.cove", "not Cove");
    assert_eq!(project.cove("check").stdout, "checked 3 module(s), 3 file(s)\n");
    let ran = "ok    .cove.one.same\nran 1 test(s), 1 passed\n";
    assert_eq!(project.cove("test .cove/one.cove").stdout, ran);
    project.write(".cove/one.cove", "not Cove");
    assert_refused(&project, "check", ".cove/one.cove:1:1");
    assert_eq!(project.cove("run app").stdout, "Some(1)\n");
}

#[test]
fn links_are_followed_but_not_round_a_loop() {
    let project = package(GRANTED);
    project.write(".vendor/lib.cove", "fn unused() {}");
    symlink(".vendor", project.root().join("lib")).unwrap();
    symlink("nowhere", project.root().join("app/.#main.cove")).unwrap();
    assert_eq!(project.cove("check").stdout, "checked 2 module(s), 2 file(s)\n");
    symlink(".", project.root().join("app/up")).unwrap();
    for line in ["run app", "check", "test"] {
        assert_refused(&project, line, "the link `ROOT/app/up` makes a loop");
    }
}

#[test]
fn a_source_that_cannot_be_read_is_named() {
    let project = package(GRANTED);
    let path = project.root().join("app/bad.cove");
    project.write("app/bad.cove", b"// fine\n// caf\xe9\n");
    assert_refused(&project, "check", "`ROOT/app/bad.cove` is not UTF-8 at line 2");
    for bytes in [&b"\xff\xfe/\0/\0"[..], b"\xfe\xff\0/\0/", b"/\0/\0"] {
        project.write("app/bad.cove", bytes);
        assert_refused(&project, "check", "`ROOT/app/bad.cove` is UTF-16");
    }
    // Read as it is, this would all be one comment.
    project.write("app/bad.cove", "// fine\rfn broken( {\r");
    assert_refused(&project, "check", "`ROOT/app/bad.cove` ends its lines with CR alone");

    fs::remove_file(&path).unwrap();
    symlink("bad.cove", &path).unwrap();
    assert_refused(&project, "check", "cannot read `ROOT/app/bad.cove`");
}

#[test]
fn what_a_word_processor_has_changed_is_named() {
    let project = package(&GRANTED.replacen(" =", "\u{a0}=", 1));
    assert_refused(&project, "check", "only looks like a space");
    assert_refused(&Project::file("fn\u{a0}main() {}"), "run main.cove", "only looks like a space");
    assert_refused(&Project::file("fn main() { “a” }"), "run main.cove", "has curled this quote");
}

#[test]
fn a_directory_that_cannot_be_read_is_named() {
    let project = package(GRANTED);
    project.write("secret/hidden.cove", "");
    let allow = |path: &str, mode| {
        fs::set_permissions(project.root().join(path), Permissions::from_mode(mode)).unwrap()
    };
    // Nothing is hidden from the superuser, whose tests run a copy of the binary as somebody else.
    let is_superuser = project.root().metadata().unwrap().uid() == 0;
    let binary = project.root().join("cove");
    assert!(Command::new("cp").arg(BINARY).arg(&binary).status().unwrap().success());
    allow("", 0o755);
    allow("secret", 0);
    for args in [&["run", "app"][..], &["check"], &["test"]] {
        let mut command = Command::new(&binary);
        if is_superuser {
            command.uid(65534);
        }
        let output = finish(command.current_dir(project.root()).args(args), "");
        assert!(output.status == 1 && output.stderr.contains("/secret`: Permission"), "{output}");
    }
    allow("secret", 0o755);
}
