//! The parser by itself: the shapes of trees, recovery and limits.

use cove_lang::diagnostic::Diagnostic;
use cove_lang::source::{Source, SourceId};
use cove_lang::syntax::ast::*;
use cove_lang::syntax::*;

const SOURCE: SourceId = SourceId(0);
const SAMPLE: &str = include_str!("sample.cove");

/// The statements of `text`, with every operation in parentheses.
fn shape(text: &str) -> String {
    let mut errors = Vec::new();
    let block = parse_statements(SOURCE, text, &mut errors);
    assert!(errors.is_empty(), "{text}: {errors:#?}");
    statements(&block)
}

fn statements(block: &Block) -> String {
    let each = block.statements.iter().map(|statement| match &statement.kind {
        StatementKind::Let { name, value, .. } => format!("let {} {}", name.name, show(value)),
        StatementKind::Function(function) => format!("fn {}", function.name.name),
        StatementKind::Expr(expr) => show(expr),
    });
    each.collect::<Vec<_>>().join("; ")
}

fn show(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Name(name) => name.to_string(),
        ExprKind::Int(value) => value.to_string(),
        ExprKind::String(pieces) | ExprKind::Tagged(_, pieces) => {
            let piece = |piece: &Piece| match piece {
                Piece::Text(text) => text.to_string(),
                Piece::Hole(value) => format!("«{}»", show(value)),
            };
            pieces.iter().map(piece).collect()
        }
        ExprKind::Member(inner, name) => format!("{}.{}", show(inner), name.name),
        ExprKind::Call(call) => {
            let args = call.args.iter().map(|argument| &argument.value).chain(&call.trailing);
            let args: Vec<_> = args.map(show).collect();
            let types = "<T>".repeat(call.type_args.len());
            format!("{}{types}[{}]", show(&call.callee), args.join(", "))
        }
        ExprKind::Try(inner) => format!("({}?)", show(inner)),
        ExprKind::Await(inner) => format!("(await {})", show(inner)),
        ExprKind::Unary(op, inner) => format!("({op:?} {})", show(inner)),
        ExprKind::Binary(op, left, right) => format!("({} {op:?} {})", show(left), show(right)),
        ExprKind::Range { start, end, .. } => format!("({} to {})", show(start), show(end)),
        ExprKind::Assign(place, _, value) => format!("({} = {})", show(place), show(value)),
        ExprKind::If(condition, then, _) => {
            format!("if {} {{{}}}", show(condition), statements(then))
        }
        ExprKind::Lambda(lambda) => format!("{{{}}}", statements(&lambda.body)),
        ExprKind::Return(Some(value)) => format!("(return {})", show(value)),
        other => format!("{other:?}"),
    }
}

fn check_shapes(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(shape(text), *expected, "{text}");
    }
}

#[test]
fn operators_bind_by_precedence() {
    check_shapes(&[
        ("a - b - c * d", "((a Subtract b) Subtract (c Multiply d))"),
        ("a || b && !c == d", "(a Or (b And ((Not c) Equal d)))"),
        ("s == -r..<w * h", "(s Equal ((Negate r) to (w Multiply h)))"),
        ("a = b.c += 1", "(a = (b.c = 1))"),
        ("await f()?.g()?", "((await (f[]?).g[])?)"),
        ("await (t?)", "(await (t?))"),
        ("t.await()", "t.await[]"),
    ]);
}

#[test]
fn a_less_than_sign_opens_type_arguments_only_before_a_call() {
    check_shapes(&[
        ("f<Map<A, fn(B) -> C>, D>(x)", "f<T><T>[x]"),
        ("f(a < b, c > d)", "f[(a Less b), (c Greater d)]"),
        ("f(a < b, c > (d))", "f[a<T><T>[d]]"),
        ("(a < b) > (c)", "((a Less b) Greater c)"),
        ("a < g(b) > (c)", "((a Less g[b]) Greater c)"),
        ("let v: Array<Int>= x", "let v x"),
    ]);
}

#[test]
fn a_line_break_ends_what_could_end() {
    check_shapes(&[
        ("a\n-b", "a; (Negate b)"),
        ("a /*\n*/ (b)", "a; b"),
        ("a -\nb", "(a Subtract b)"),
        ("(a\n- b)", "(a Subtract b)"),
        ("a\n.b()\n?", "(a.b[]?)"),
        ("f(fn { a\n-b })", "f[{a; (Negate b)}]"),
        ("return\na", "Return(None); a"),
        ("return a +\nb", "(return (a Add b))"),
        ("f(a) { b } fn g() {}", "f[a, {b}]; fn g"),
        ("if f(g { a }) { b }", "if f[g[{a}]] {b}"),
    ]);
}

#[test]
fn literals_are_decoded() {
    check_shapes(&[
        ("0xFF_00 0b101 007 'A' '\\u{1F600}' '\"' '{'", "65280; 5; 7; 65; 128512; 34; 123"),
        (
            "4e6 2_5.5E-1 0x10s 2m",
            "Float(4000000.0); Float(2.55); Duration(16000000000); Duration(120000000000)",
        ),
        ("2..5 3.abs() 0x1e+5", "(2 to 5); 3.abs[]; (30 Add 5)"),
        (r#""a{f("}{'}'}")}\{\u{41}}""#, "a«f[}«125»]»{A}"),
        ("\"a \\\n  b\n c{x // note}\"", "a b\n c«x»"),
        (r#""""id="{n}"""" """""""#, "id=\"«n»\"; "),
        ("\"\"\"\n\"\"\"", ""),
        (
            "\"\"\" \n  To: {who} \n\n    say \"hi\" \\\n      twice\\\\\n  {\nx}\n  \"\"\"",
            "To: «who»\n\n  say \"hi\" twice\\\n«x»",
        ),
        (
            "html\"\"\"\n <p>\n   {a}\n\n   <b>one\n   two</b>\\n\n </p>\n\n \"\"\"",
            "<p>«a»<b>one two</b>\n </p> ",
        ),
    ]);
}

fn file_errors(text: &str) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    parse_file(SOURCE, text, Dialect::User, &mut errors);
    errors
}

fn error_lines(text: &str) -> Vec<u32> {
    let source = Source::new(String::new(), None, text);
    file_errors(text).iter().map(|error| source.line(error.span.start)).collect()
}

#[test]
fn each_mistake_is_reported_once() {
    let two_statements =
        "fn f() {\n  let = 1\n  g(1,\n    2 3,\n    4)\n  h()\n}\nfn g( {}\nfn h() {}";
    assert_eq!(error_lines(two_statements), [2, 4, 8]);
    assert_eq!(error_lines("fn f() {\n  g(1\n  let a = 2\n  let b = 3\n}"), [3]);
    assert_eq!(error_lines("fn f() {\n  if a {\n    b()\n}\n\nfn g() {}\nstruct S {}"), [6]);
    assert_eq!(error_lines("fn f() {\n  \"{a b} {c}\"\n  d(]\n}\n}\nfn g() {}"), [2, 3, 5]);
    assert_eq!(error_lines("fn f() {\n  g(a & b);\n  \"{\"\n}"), [2, 2, 3]);
}

#[test]
fn only_the_library_declares_primitives() {
    let text = "impl Task { fn await(self) -> T\n fn cancel(self) }";
    let mut errors = Vec::new();
    parse_file(SOURCE, text, Dialect::Library, &mut errors);
    assert!(errors.is_empty());
    assert_eq!(error_lines(text), [1, 2]);
}

#[test]
fn doc_comments_join_and_lose_one_space() {
    let file =
        parse_file(SOURCE, "///  a \n\n//// no\n///b\nfn f() {}", Dialect::User, &mut vec![]);
    assert_eq!(file.items[0].header.doc.as_deref(), Some(" a\nb"));
}

#[test]
fn an_entry_mixes_uses_items_and_statements() {
    let entry = parse_entry(SOURCE, "let a = 1 use b.c\nfn f() {}\nfn(x) { x }", &mut Vec::new());
    assert_eq!((entry.uses.len(), entry.items.len()), (1, 1));
    assert_eq!(statements(&entry.block), "let a 1; {x}");
}

#[test]
fn a_prompt_knows_when_to_read_on() {
    for text in
        ["fn f() {", "f(1,", "1 +", "\"a", "\"{", "\"\"\"\n a", "/* a", "/// a", "match x {"]
    {
        assert!(is_incomplete(text), "{text}");
    }
    for text in ["", "f(1)", "return", "f(1]", "f(]) {", "'a", "a; (", "}", "// a"] {
        assert!(!is_incomplete(text), "{text}");
    }
}

#[test]
fn unfinished_text_is_classified() {
    let text = "let n: Int = t.await() /* é */ + 'a' + \"x{2";
    let found: Vec<_> = classify(text).into_iter().map(|(at, class)| (&text[at], class)).collect();
    use Class::*;
    let strings = [("\"", String), ("x", String), ("{", String), ("2", Constant)];
    let code = [("let", Keyword), ("Int", Type), ("/* é */", Comment), ("'a'", Constant)];
    assert_eq!(found, [code, strings].concat());
}

/// The codes of the errors in a function with this body.
fn body_errors(body: String) -> Vec<&'static str> {
    let parse = move || file_errors(&format!("fn f() {{ {body} }}"));
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(parse).unwrap();
    thread.join().unwrap().iter().map(|error| error.code).collect()
}

const TOO_DEEP: [&str; 1] = ["cove::parse::nesting_too_deep"];

#[test]
fn nesting_is_limited() {
    let wrappers = [
        ("", "(", ")", ""),
        ("", "[", "]", ""),
        ("", "{", "}", ""),
        ("", "f(", ")", ""),
        ("", "\"{", "}\"", ""),
        ("", "-", "", ""),
        ("", "await ", "", ""),
        ("", "return ", "", ""),
        ("", "a = ", "", ""),
        ("", "if ", " {}", ""),
        ("", "fn g() {", "}", ""),
        ("", "match a { _ => ", "}", ""),
        ("let a: ", "A<", ">", " = 1"),
        ("let a: ", "fn() -> ", "", " = 1"),
    ];
    for (before, open, close, after) in wrappers {
        let nested = |n| format!("{before}{}x{}{after}", open.repeat(n), close.repeat(n));
        // The function's body is the first level.
        assert_eq!(body_errors(nested(MAX_NESTING - 1)), [""; 0], "{open}");
        assert_eq!(body_errors(nested(MAX_NESTING)), TOO_DEEP, "{open}");
        assert_eq!(body_errors(nested(50_000)), TOO_DEEP, "{open}");
    }
}

#[test]
fn chains_are_limited() {
    for link in [" + a * b", " < a", ".m()", ".f", "?", "()", " else if a {}"] {
        let chain = |n| format!("if a {{}}{}", link.repeat(n));
        assert_eq!(body_errors(chain(MAX_CHAIN)), [""; 0], "{link}");
        assert_eq!(body_errors(chain(MAX_CHAIN + 1)), TOO_DEEP, "{link}");
    }
    let chain = " + a".repeat(MAX_CHAIN);
    assert_eq!(body_errors(format!("f(a{chain}, a{chain})")), [""; 0]);
    assert_eq!(body_errors(format!("(a{chain}){chain}")), TOO_DEEP);
}

#[test]
fn length_is_not_limited() {
    let statements = "let a = f(1)\n".repeat(20_000);
    let comparisons = format!("[{}]", "a < b, ".repeat(100_000));
    let holes = format!("\"{}\"", "{a//}\\n".repeat(150_000));
    for body in [statements, comparisons, holes] {
        assert_eq!(body_errors(body), [""; 0]);
    }
    assert_eq!(body_errors("let\n".repeat(100_000)).len(), 100);
}

#[test]
fn every_form_parses() {
    assert!(file_errors(SAMPLE).is_empty());
}
