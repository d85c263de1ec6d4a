//! Builds what the browser downloads into `$OUT_DIR/site`, from where `web::assets` embeds it.

mod order;
mod shrink;

use anyhow::{Context, Result, ensure};
use std::{
    collections::BTreeMap,
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

const TARGET: &str = "wasm32-unknown-unknown";
const FRONTEND: &str = "chat-bridge-frontend";
const INPUTS: [&str; 7] =
    ["frontend", "server/protocol", "widget", "public/assets", "public/languages", "Cargo.toml", "Cargo.lock"];
/// Leptos then makes no copy of its code for each view, and the compiler inlines only where that saves space.
const SMALL: &str = "--cfg erase_components -C llvm-args=-inline-threshold=-15";
/// They go out as one file, in this order.
const CHAT_STYLES: [&str; 11] =
    ["base", "chat", "activity", "history", "files", "page", "choices", "answer", "diff", "approvals", "login"];
/// These describe the outer build, which is for another target and may be a Clippy run.
const OUTER_SETTINGS: [&str; 4] = ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"];

/// Contents by file name.
type Files = BTreeMap<String, Vec<u8>>;

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in INPUTS {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    order::apply(&out)?;

    let mut assets = bind(&compile(&root, &out)?, &out.join("bound"))?;
    assets.extend(read_folder(&root.join("public/assets"))?);
    assets.extend(read_folder(&root.join("public/languages"))?);
    assets.insert("all.css".into(), compact(&CHAT_STYLES.map(|name| assets[&format!("{name}.css")].clone()).concat())?);
    // One folder named for all contents lets the files name each other without rewriting.
    let mut hasher = DefaultHasher::new();
    assets.hash(&mut hasher);
    let folder = format!("assets/{:016x}", hasher.finish());
    println!("cargo::rustc-env=ASSETS_FOLDER={folder}");

    let site = out.join("site");
    make_empty(&site)?;
    fs::create_dir_all(site.join(&folder))?;
    for (name, content) in &assets {
        publish(&site.join(&folder).join(name), content)?;
    }
    publish(&site.join("widget.js"), &minify(&fs::read_to_string(root.join("widget/widget.js"))?)?)
}

/// Compiles the frontend and gives the path of its WebAssembly module.
fn compile(root: &Path, out: &Path) -> Result<PathBuf> {
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    ensure!(
        Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir(),
        "the chat is built for WebAssembly, and that target is missing. Run: rustup target add {TARGET}"
    );

    // The outer cargo holds the lock on its own folder. This one is beside it, so that `check`, `build` and
    // `build --release` share one frontend.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("frontend");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args(["build", "--package", FRONTEND, "--profile", "wasm", "--target", TARGET]);
    cargo.arg("--target-dir").arg(&target_dir).env("CARGO_BUILD_BUILD_DIR", &target_dir);
    for name in OUTER_SETTINGS {
        cargo.env_remove(name);
    }
    cargo.env("RUSTFLAGS", SMALL);
    ensure!(cargo.status().context("cannot run cargo")?.success(), "the frontend did not compile");
    Ok(target_dir.join(TARGET).join("wasm").join(FRONTEND).with_extension("wasm"))
}

/// Makes `chat.js` and `chat_bg.wasm`.
fn bind(module: &Path, folder: &Path) -> Result<Files> {
    make_empty(folder)?;
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name("chat")
        .web(true)?
        .typescript(false)
        .omit_default_module_path(false)
        .remove_producers_section(true)
        .generate(folder)?;
    let script = fs::read_to_string(folder.join("chat.js"))?;
    let (module, script) = shrink::shrink(&fs::read(folder.join("chat_bg.wasm"))?, script)?;
    Ok(Files::from([("chat.js".into(), minify(&script)?), ("chat_bg.wasm".into(), module)]))
}

fn minify(script: &str) -> Result<Vec<u8>> {
    Ok(minifier::js::minify(script).map_err(anyhow::Error::msg).context("cannot minify")?.to_string().into())
}

/// Without comments and layout.
fn compact(styles: &[u8]) -> Result<Vec<u8>> {
    let pieces =
        str::from_utf8(styles)?.split("*/").map(|piece| piece.split_once("/*").map_or(piece, |(rules, _)| rules));
    let rules = Vec::from_iter(pieces.flat_map(str::split_whitespace)).join(" ");
    let tight = [(" { ", "{"), ("; }", "}"), ("} ", "}"), ("; ", ";"), (": ", ":"), (", ", ",")];
    Ok(tight.iter().fold(rules, |rules, (loose, tight)| rules.replace(loose, tight)).into())
}

fn read_folder(folder: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            files.insert(entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?);
        }
    }
    Ok(files)
}

fn make_empty(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}

/// Writes a file with its `.gz` and `.br` twins. Browsers ask for brotli only over https.
fn publish(path: &Path, content: &[u8]) -> Result<()> {
    fs::write(path, content)?;

    let mut gzip = Vec::new();
    let effort = zopfli::Options { iteration_count: 5.try_into()?, ..Default::default() };
    zopfli::compress(effort, zopfli::Format::Gzip, content, &mut gzip)?;
    fs::write(path.with_added_extension("gz"), gzip)?;

    // Build scripts are not optimised, so the best quality takes many seconds.
    let quality = if env::var("PROFILE")? == "release" { 11 } else { 2 };
    let mut brotli = Vec::new();
    let settings = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
    brotli::BrotliCompress(&mut &*content, &mut brotli, &settings)?;
    Ok(fs::write(path.with_added_extension("br"), brotli)?)
}
