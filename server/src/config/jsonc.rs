//! Files of JSON with comments and trailing commas.

use anyhow::{Context, Result, anyhow};
use jsonc_parser::{ParseOptions, ast::Value};
use std::path::Path;

/// Only comments and trailing commas, which is also all that OpenCode and editors accept.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Reads a file of settings. One that holds nothing but comments counts as an empty object.
pub fn read_jsonc(path: &Path) -> Result<serde_json::Value> {
    let text = read_text(path)?;
    Ok(parse(path, &text)?.map_or_else(|| serde_json::json!({}), Into::into))
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(super) fn parse<'a>(path: &Path, text: &'a str) -> Result<Option<Value<'a>>> {
    match jsonc_parser::parse_to_ast(text, &Default::default(), &SYNTAX) {
        Ok(parsed) => Ok(parsed.value),
        Err(error) => Err(anyhow!("{}: not valid JSON: {}", place(path, text, error.range().start), error.kind())),
    }
}

/// Names the file and line of a byte of `text`.
pub(super) fn place(path: &Path, text: &str, offset: usize) -> String {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    format!("{}, line {line}", path.display())
}
