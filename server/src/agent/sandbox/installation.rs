//! Finds what a program needs to read in order to run: its folder, its packages and its interpreter.

use crate::agent::{environment, process::Env};
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

/// Of a script, this much is searched for the programs that it starts.
const SCRIPT_BYTES: u64 = 16 * 1024;

#[derive(Default)]
pub struct Installation {
    /// The programs and scripts themselves.
    pub files: BTreeSet<PathBuf>,
    pub folders: BTreeSet<PathBuf>,
}

impl Installation {
    /// Adds a file, or a program on `PATH`. Any other word adds nothing.
    pub fn add(&mut self, word: &Path, env: &Env) {
        let found = match word.is_absolute() {
            true => Some(word.to_owned()),
            false => which::which_in(word, env.get(OsStr::new("PATH")), "/").ok(),
        };
        let Some(named) = found.filter(|path| path.is_file()) else { return };
        let Ok(file) = named.canonicalize() else { return };
        // A Python environment is found from the link, and its library from the link's target.
        for folder in [&named, &file].into_iter().filter_map(|path| path.parent()) {
            self.add_folder(folder, env);
        }
        if !self.files.insert(file.clone()) {
            return;
        }
        let is_module = file.extension().is_some_and(|end| ["js", "mjs", "cjs", "ts"].iter().any(|it| end == *it));
        if is_module || file.iter().any(|part| part == "node_modules") {
            let above = file.ancestors().skip(1);
            self.folders.extend(above.flat_map(|folder| [folder.join("node_modules"), folder.join("package.json")]));
        }
        started_by(&file).iter().for_each(|program| self.add(program, env));
    }

    /// Adds a folder of programs, with the libraries that lie beside a `bin`.
    pub fn add_folder(&mut self, folder: &Path, env: &Env) {
        self.folders.insert(folder.into());
        if let Some(prefix) =
            folder.parent().filter(|prefix| folder.ends_with("bin") && *prefix != environment::home(env))
        {
            // Conda's Node.js does not start without its own OpenSSL settings.
            let names = ["lib", "lib64", "libexec", "pyvenv.cfg", "ssl/cacert.pem", "ssl/openssl.cnf"];
            self.folders.extend(names.map(|name| prefix.join(name)));
        }
    }
}

/// A script's interpreter and, for a shell script, the programs that it hands over to with `exec`.
fn started_by(script: &Path) -> Vec<PathBuf> {
    let mut start = Vec::new();
    let _ = File::open(script).and_then(|file| file.take(SCRIPT_BYTES).read_to_end(&mut start));
    let text = String::from_utf8_lossy(&start);
    let Some(first) = text.strip_prefix("#!").and_then(|rest| rest.lines().next()) else { return Vec::new() };
    let mut words: Vec<_> = first.split_whitespace().collect();
    if words.iter().any(|word| word.ends_with("sh")) {
        let commands = text.lines().map(|line| line.split_whitespace().skip_while(|word| *word != "exec").skip(1));
        words.extend(commands.flatten().map(|word| word.trim_matches(['"', '\''])));
    }
    words.into_iter().map(PathBuf::from).collect()
}
