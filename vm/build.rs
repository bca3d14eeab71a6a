//! Lets the instruction handlers tail-call each other only where the compiler turns that into a jump.

fn main() {
    let setting = |name| std::env::var(name).unwrap_or_default();
    let optimised = matches!(setting("OPT_LEVEL").as_str(), "2" | "3");
    let has_registers = matches!(setting("CARGO_CFG_TARGET_ARCH").as_str(), "x86_64" | "aarch64");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tail_calls)");
    if optimised && has_registers && setting("CARGO_CFG_TARGET_FAMILY") == "unix" {
        println!("cargo::rustc-cfg=tail_calls");
    }
}
