//! Changing a past that cannot be undone.

use crate::support::Project;
use crate::support::dialogue::Dialogue;
use crate::support::seeds::try_seeds;
use crate::{Running, assert_has, body_of, bookings, isolated, program, racing};

#[test]
fn a_fix_is_tried_on_a_past_request_while_the_server_waits() {
    let project = bookings();
    let mut server = Running::start(&project, "run --attachable bookings");
    assert_eq!([server.ask("/book", "ann"), server.ask("/book", "bob")], ["2000", "2100"]);
    let mut session = Dialogue::start(&mut isolated(&project, "attach"));
    let waiting = server.send("/book", "cy");
    session.say(&["break answer", "rc", "rc", "delete 1"]);
    let text = std::fs::read_to_string(project.root().join("hall/hall.cove")).unwrap();
    project.write("hall/hall.cove", text.replace("100 * self", "500 * self"));
    session.say(&["reload", "continue", "restart", "discard", "discard", "reload"]);
    let transcript = session.finish();
    for part in [
        "this opens a what-if",
        "[what-if] (cove) continue",
        "task 1 would call http.Server.reply(1, [200, \"2000\"]), as it did",
        "now:      http.Server.reply(1, [200, \"2500\"])\n  recorded: http.Server.reply(1, [200, \"2100\"])",
        "the real run has come no further than this",
        "there is no what-if to leave",
        "cannot be restarted from here",
    ] {
        assert_has(&transcript, part);
    }
    assert_eq!(transcript.matches("reloaded hall.Hall.book").count(), 2, "{transcript}");
    assert_eq!([body_of(waiting), server.ask("/average", "")], ["3000", "2366"]);
    let printed = [(); 3].map(|()| server.line());
    assert_eq!(printed, ["/book ann: Ok(2000)", "/book bob: Ok(2100)", "/book cy: Ok(3000)"]);
}

#[test]
fn a_client_that_leaves_a_what_if_leaves_the_real_run() {
    let project = bookings();
    let server = Running::start(&project, "run --attachable bookings");
    assert_eq!(server.ask("/book", "ann"), "2000");
    let mut session = Dialogue::start(&mut isolated(&project, "attach"));
    session.say(&["break Hall.book", "rc", "set self.seatsTaken = 7", "next"]);
    assert_has(session.finish(), "[what-if] (cove) next");
    assert_eq!(server.ask("/book", "bob"), "2100");
}

#[test]
fn a_what_if_follows_the_run_that_earlier_changes_have_left() {
    let body = "var n = 1\nprintln(\"first {n} {clock.now() > 0s}\")?\nfiles.write(\"out\", \"{n}\")?\nprintln(\"last {n}\")?";
    let project = Project::file(&format!("use files\n{}", program(body)));
    let commands = "next\nnext\nreverse-next\nset n = 2\nmark here\ncontinue\ngoto here\nset n = 3\nrestart\ncontinue\n\
        reverse-continue\nnext\nset n = 2\ncontinue\ndiscard\ngoto here\nprint n\n";
    let session = project.cove_with_input("debug --allow files main.cove", commands);
    let printed: Vec<_> = session
        .stdout
        .lines()
        .filter(|it| it.starts_with("last ") || it.starts_with("n = "))
        .collect();
    assert_eq!(
        printed,
        ["n = 2", "last 2", "n = 3", "last 3", "n = 2", "last 2", "n = 2"],
        "{session}"
    );
    assert_has(
        &session,
        "now:      files.write(\"out\", \"3\")\n  recorded: files.write(\"out\", \"2\")",
    );
    assert_has(&session, "a what-if cannot start the real program again");
    assert_has(&session, "would call files.write(\"out\", \"2\"), as it did");
    assert_eq!(std::fs::read_to_string(project.root().join("files/out")).unwrap(), "2");
}

/// The reference is the real run: a what-if that changes nothing of note prints the rest of that again.
#[test]
fn an_idle_change_gives_the_same_future() {
    try_seeds(6, |seed| {
        let text = racing::program(2 * seed + 1).replace("use clock", "use clock\nuse files");
        let (start, _) = text.rsplit_once('}').unwrap();
        let project =
            Project::file(&format!("{start}files.write(\"end\", \"\").unwrapOr(())\n}}\n"));
        let back = "reverse-continue\n".repeat(1 + seed as usize % 7);
        let commands = format!(
            "continue\nbreak nap\nbreak tell\n{back}delete 1\ndelete 2\ncall tell(\"\")\ncontinue\n"
        );
        let session = project.cove_with_input(
            &format!("debug --allow files --schedule-seed {seed} main.cove"),
            &commands,
        );
        // It has faulted.
        if !project.root().join("files/end").exists() {
            return;
        }
        let printed = |part: &str| {
            let after = part.split_once("(cove) continue\n").unwrap().1;
            after[..after.find("the run finished").unwrap_or_else(|| panic!("{session}"))]
                .to_string()
        };
        let (real, what_if) = (
            printed(&session.stdout),
            printed(session.stdout.split_once("this opens a what-if").unwrap().1),
        );
        assert!(real.ends_with(&what_if) && !what_if.is_empty(), "{session}");
        assert!(!session.stderr.contains("differs"), "{session}");
    });
}
