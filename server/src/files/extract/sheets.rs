//! A workbook as text: each sheet as CSV under its name.

use super::Reading;
use anyhow::Result;
use calamine::{Data, Range, Reader, SheetType, SheetVisible, Xls, XlsError, open_workbook_auto_from_rs};
use chat_bridge_protocol::Caveat;
use std::io::Cursor;

/// An old workbook, or any Office file with a password.
pub fn read_compound(bytes: &[u8]) -> Result<Reading, Caveat> {
    let stream: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    match Xls::new(Cursor::new(bytes)) {
        Ok(_) => read(bytes, Caveat::Damaged),
        Err(XlsError::Password) => Err(Caveat::Password),
        Err(_) if memchr::memmem::find(bytes, &stream).is_some() => Err(Caveat::Password),
        Err(_) => Err(Caveat::Unsupported),
    }
}

/// `otherwise` is what a file is that does not open as a workbook.
pub fn read(bytes: &[u8], otherwise: Caveat) -> Result<Reading, Caveat> {
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| otherwise)?;
    let (sheets, mut reading) = (workbook.sheets_metadata().to_vec(), Reading::default());
    for (number, sheet) in (1..).zip(&sheets).filter(|(_, sheet)| sheet.typ == SheetType::WorkSheet) {
        let values = workbook.worksheet_range(&sheet.name).map_err(|_| Caveat::Damaged)?;
        let formulas = workbook.worksheet_formula(&sheet.name).unwrap_or_default();
        let (Some(first), Some(last)) =
            (corner([values.start(), formulas.start()], u32::min), corner([values.end(), formulas.end()], u32::max))
        else {
            continue;
        };
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
        if !hidden.is_empty() {
            reading.caveats = vec![Caveat::HiddenSheets];
        }
        let (count, rows) = (sheets.len(), format!("rows {} to {}", first.0 + 1, last.0 + 1));
        reading.text += &format!("[Sheet {number} of {count}: {}{hidden}, {rows}]\n", sheet.name);
        for row in first.0..=last.0 {
            let cells = (first.1..=last.1).map(|column| cell(&values, &formulas, (row, column)));
            reading.text += &line(cells).map_err(|_| Caveat::Damaged)?;
            if reading.is_full() {
                return Ok(reading);
            }
        }
    }
    if reading.text.is_empty() { Err(Caveat::Empty) } else { Ok(reading) }
}

fn corner(corners: [Option<(u32, u32)>; 2], pick: fn(u32, u32) -> u32) -> Option<(u32, u32)> {
    corners.into_iter().flatten().reduce(|one, other| (pick(one.0, other.0), pick(one.1, other.1)))
}

fn line(cells: impl Iterator<Item = String>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(values: &Range<Data>, formulas: &Range<String>, at: (u32, u32)) -> String {
    match values.get_value(at).unwrap_or(&Data::Empty) {
        // A workbook that a program wrote holds formulas without their results.
        Data::Empty => {
            formulas.get_value(at).filter(|it| !it.is_empty()).map(|it| format!("={it}")).unwrap_or_default()
        }
        // Spreadsheets show 15 digits, and so 0.3 for 0.1 + 0.2.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let (sign, days) = (if time.as_f64() < 0.0 { "-" } else { "" }, time.as_f64().abs());
            let seconds = (days * 86_400.0).round() as u64;
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => match time.as_datetime() {
            Some(time) => time.to_string().trim_end_matches(" 00:00:00").to_owned(),
            None => time.to_string(),
        },
        other => other.to_string(),
    }
}
