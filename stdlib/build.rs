//! `include_dir!` does not notice a new file, so Cargo is told to watch the folders.

fn main() {
    for folder in ["builtin", "hosts", "std"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
