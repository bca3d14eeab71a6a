//! Each module of the crate uses only those that `lib.rs` lists before it.

use std::fs;
use std::path::Path;

fn text_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_under(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn modules_use_only_those_below_them() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = text_under(&source.join("lib"));
    let declared = root.lines().filter_map(|it| it.trim_start_matches("pub ").strip_prefix("mod "));
    let modules: Vec<_> = declared.map(|it| it.trim_end_matches(';')).collect();
    assert!(modules.len() > 10, "{modules:?}");
    for (index, module) in modules.iter().enumerate() {
        let text = text_under(&source.join(module));
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split(" crate::").skip(1)) {
            let used = path.split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap();
            let is_macro = ["primitives", "record"].contains(&used);
            assert!(is_macro || modules[..=index].contains(&used), "`{module}` uses crate::{path}");
        }
    }
}
