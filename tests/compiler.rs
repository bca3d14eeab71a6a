//! The code that common idioms compile to, and very large functions.

mod support;

use support::{Project, cove, entries, repository};

#[test]
fn idioms() {
    for path in entries(&repository("tests/idioms")) {
        let listing =
            cove(&repository("tests/idioms"), &["ir".as_ref(), path.file_name().unwrap()]);
        assert_eq!(listing.status, 0, "{listing}");
        // The prelude's lines move whenever it is edited.
        let lines: Vec<_> =
            listing.stdout.lines().filter(|line| !line.contains("// builtin/")).collect();
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), lines.join("\n"));
    }
}

fn program(declarations: &str, body: &str) -> Project {
    Project::file(&format!(
        "use console.println\n{declarations}\nfn main() -> Result<Unit, Error> {{\n{body}\n}}\n"
    ))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn a_huge_function_keeps_its_references_through_collections() {
    let statements = lines(10_000, |n| {
        format!(
            "let a{n} = \"{{total}}-{n}\"\nif a{n}.length() > 0 {{ total += Vector.filled(40, 1).length() }}"
        )
    });
    let project = program("", &format!("var total = 0\n{statements}println(a1, a9999)"));
    assert_eq!(project.cove("run main.cove").stdout, "40-1 399960-9999\n");
}

#[test]
fn thousands_of_statements_may_need_no_instruction() {
    let project = program("", &(lines(5_000, |_| "{}".into()) + "println(\"done\")"));
    assert_eq!(project.cove("run main.cove").stdout, "done\n");
    assert!(project.cove("ir main.cove").stdout.matches("Nop").count() >= 5);
}

#[test]
fn the_return_of_an_inlined_loop_has_an_instruction_of_its_own() {
    let spin = "fn spin(var sum: Int) { for i in 0..<sum { if i > 9 { return } } }";
    let body = "var sum = 5\nspin(var sum)\nsum = sum * 3 + sum % 5\nprintln(\"{sum}\")";
    assert!(program(spin, body).cove("ir main.cove").stdout.contains("Nop"));
}

#[test]
fn a_long_array_of_computed_elements_needs_no_long_frame() {
    let elements = lines(70_000, |n| format!("base + {n},"));
    let body = format!("let base = 1\nlet all = [{elements}]\nprintln(\"{{all.get(69_999)}}\")");
    assert_eq!(program("", &body).cove("run main.cove").stdout, "Some(70000)\n");
}
