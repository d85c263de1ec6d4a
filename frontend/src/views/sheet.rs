//! A table's cells as text that a spreadsheet reads as they were shown.

use std::borrow::Cow;

/// A spreadsheet runs a cell that starts with one of these. East Asian editions also take the wide forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The mark tells Excel that the file is UTF-8.
pub fn csv(rows: &[Vec<String>], separator: &str) -> String {
    format!("\u{feff}{}", delimited(rows, separator))
}

/// With tabs, this is what a spreadsheet pastes into cells.
pub fn delimited(rows: &[Vec<String>], separator: &str) -> String {
    let line = |row: &Vec<String>| row.iter().map(|cell| field(cell, separator)).collect::<Vec<_>>().join(separator);
    rows.iter().map(|row| line(row) + "\r\n").collect()
}

fn field(cell: &str, separator: &str) -> String {
    let cell = cell.trim();
    let cell: Cow<str> = match cell.strip_prefix(['-', '−']) {
        Some("") => cell.into(),
        Some(rest) if is_amount(rest) => format!("-{rest}").into(),
        // With spaces it is a telephone number.
        _ if cell.strip_prefix('+').is_some_and(|rest| is_amount(rest) && !rest.contains(' ')) => cell.into(),
        _ if cell.starts_with(FORMULA_STARTS) => format!("'{cell}").into(),
        _ => cell.into(),
    };
    // An import dialogue may split at commas and semicolons alike.
    let needs_quotes = cell.contains(['"', '\t', '\r', '\n']) || separator != "\t" && cell.contains([',', ';']);
    if needs_quotes { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell.into() }
}

/// Such as `1,200.50`, `$40`, `3,5 %` and `1e-3`.
fn is_amount(text: &str) -> bool {
    let number = text.trim_matches(['$', '€', '£', '¥', '%', ' ', '\u{a0}']);
    let (digits, power) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    digits.ends_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || ".,' \u{a0}\u{202f}".contains(c))
        && power.parse::<i32>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        for cell in ["=1+1", "+A1", "-2+3", "-1-1", "@SUM(A1)", "＝1", "-e1", "+49 170 1234"] {
            assert_eq!(field(&format!(" \t{cell}"), ","), format!("'{cell}"));
        }
        for cell in ["-5", "-1200.50", "-3%", "+4.5%", "-$40", "-1e-3", "-", "", "a=b"] {
            assert_eq!(field(cell, ","), cell);
        }
        assert_eq!(field("−1,200", ","), "\"-1,200\"");
    }
}
