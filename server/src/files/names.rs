//! A file's name: as people see it, and as it lies in a workspace.

/// The subfolder of a workspace for attached files. Agents load config and plugins only from the folder above.
const UPLOADS: &str = "uploads";
const SHOWN_BYTES: usize = 1024;
/// File systems take 255.
const DISK_BYTES: usize = 250;
const EXTENSION_BYTES: usize = 16;
/// Agents take Markdown files with these names for instructions, in whichever folder they read.
const INSTRUCTIONS: &[&str] = &["agent", "agents", "claude", "context", "crush", "gemini", "qwen", "skill"];

/// The last part of `name`, without characters that could disguise its extension or break a line.
pub fn shown(name: &str) -> String {
    let hides = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().replace(hides, "_");
    match name.trim() {
        "" | "." | ".." => "file".into(),
        name => shorten(name, SHOWN_BYTES),
    }
}

/// Empty if there is none.
pub fn extension(name: &str) -> &str {
    name.rsplit_once('.').map(|(_, extension)| extension).filter(|it| it.len() <= EXTENSION_BYTES).unwrap_or_default()
}

/// Where a file that is shown as `name` lies in a workspace. A second one of that name gets a numbered folder.
pub fn in_workspace(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let lower = name.to_ascii_lowercase();
    let stem = lower.split('.').next().unwrap_or_default();
    let instructs = INSTRUCTIONS.contains(&stem) && extension(&lower) == "md" || lower.starts_with("opencode.json");
    // A name of digits alone could be that of a numbered folder.
    let is_special = instructs || name.starts_with(['.', '-']) || name.bytes().all(|byte| byte.is_ascii_digit());
    let name = format!("{}{}", if is_special { "_" } else { "" }, shorten(name, DISK_BYTES));
    let numbered = (2..).map(|number| format!("{UPLOADS}/{number}/{name}"));
    [format!("{UPLOADS}/{name}")].into_iter().chain(numbered).find(|path| !is_taken(path)).unwrap_or_default()
}

/// Keeps the extension.
fn shorten(name: &str, bytes: usize) -> String {
    match extension(name) {
        _ if name.len() <= bytes => name.to_owned(),
        "" => name[..name.floor_char_boundary(bytes)].to_owned(),
        extension => format!("{}.{extension}", &name[..name.floor_char_boundary(bytes - extension.len() - 1)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_script_and_loses_its_powers() {
        for (given, path) in [
            ("見積書 Ünï تقرير.xlsx", "uploads/見積書 Ünï تقرير.xlsx"),
            ("../../opencode.json", "uploads/_opencode.json"),
            ("C:\\Users\\ada\\plan.docx", "uploads/plan.docx"),
            ("AGENTS.md", "uploads/_AGENTS.md"),
            ("Claude.local.MD", "uploads/_Claude.local.MD"),
            ("agents.csv", "uploads/agents.csv"),
            (".env", "uploads/_.env"),
            ("--help", "uploads/_--help"),
            ("..", "uploads/file"),
            ("a\nb\u{202e}fdp.exe", "uploads/a_b_fdp.exe"),
        ] {
            assert_eq!(in_workspace(&shown(given), |_| false), path);
        }
        assert_eq!(in_workspace("a.csv", |path| path == "uploads/a.csv"), "uploads/2/a.csv");
        let long = format!("{}.pdf", "語".repeat(200));
        assert_eq!(shown(&long), long);
        assert_eq!(in_workspace(&long, |_| false), format!("uploads/{}.pdf", "語".repeat(82)));
    }
}
