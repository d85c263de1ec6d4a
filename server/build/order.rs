//! Has the linker put the code that runs at start-up in one place.
//!
//! Linux maps 64 KB of the binary for each page that is touched. Scattered, the fifth of the code that a waiting server
//! has run would make nearly all of it resident. `start-up.py` writes the list; a name that is missing or out of
//! date only costs memory.

use anyhow::Result;
use std::{env, fs, path::Path};

const NAMES: &str = include_str!("start-up.txt");

pub fn apply(out: &Path) -> Result<()> {
    // A linker of the builder's own choosing, such as mold, may not read such scripts.
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || env::var("CARGO_ENCODED_RUSTFLAGS")?.contains("link");
    if env::var("PROFILE")? != "release" || env::var("CARGO_CFG_TARGET_OS")? != "linux" || has_own_linker {
        return Ok(());
    }
    let sections: String = NAMES.lines().map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect();
    let script = out.join("order.ld");
    fs::write(&script, format!("SECTIONS {{ .text.start_up : {{ *({sections}) }} }} INSERT BEFORE .text;"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
