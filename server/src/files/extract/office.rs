//! Office files, which are ZIP archives. This reads the text of Word's; workbooks go on to `sheets`.

use super::{Reading, sheets};
use anyhow::Result;
use chat_bridge_protocol::Caveat;
use quick_xml::{Reader, escape::unescape, events::Event};
use std::io::{BufRead, BufReader, Cursor};
use zip::ZipArchive;

/// The parts of a Word file that hold text, by the start of their names, and the heading that each gets.
const PARTS: [(&str, &str); 6] = [
    ("word/document", ""),
    ("word/footnotes", "\n[Footnotes]\n"),
    ("word/endnotes", "\n[Endnotes]\n"),
    ("word/comments", "\n[Comments]\n"),
    ("word/header", "\n[Page header]\n"),
    ("word/footer", "\n[Page footer]\n"),
];
/// Tab stops, and second copies of text that is also elsewhere.
const SKIPPED: [&str; 3] = ["tabs", "Fallback", "moveFrom"];

pub fn read(bytes: &[u8]) -> Result<Reading, Caveat> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|_| Caveat::Damaged)?;
    let names: Vec<String> = archive.file_names().flatten().map(Into::into).collect();
    if !names.iter().any(|name| name.starts_with(PARTS[0].0)) {
        let is_workbook = names.iter().any(|name| name.starts_with("xl/"));
        return sheets::read(bytes, if is_workbook { Caveat::Damaged } else { Caveat::Unsupported });
    }
    let mut reading = Reading::default();
    for (start, heading) in PARTS {
        for name in names.iter().filter(|name| name.starts_with(start) && name.ends_with(".xml")) {
            let part = archive.by_name(name).map_err(|_| Caveat::Damaged)?;
            let part = text_of(BufReader::new(part)).map_err(|_| Caveat::Damaged)?;
            if !part.text.trim().is_empty() && !reading.is_full() {
                reading.text.extend([heading, &part.text]);
            }
        }
    }
    if reading.text.is_empty() { Err(Caveat::NoText) } else { Ok(reading) }
}

/// A paragraph is a line, and so is a table's row, with `|` after each cell.
fn text_of(xml: impl BufRead) -> Result<Reading> {
    let (mut reader, mut buffer, mut reading) = (Reader::from_reader(xml), Vec::new(), Reading::default());
    reader.config_mut().expand_empty_elements = true;
    let (mut in_text, mut cells) = (false, 0);
    while !reading.is_full() {
        buffer.clear();
        let text = &mut reading.text;
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => in_text = true,
                "tc" => cells += 1,
                "tab" => text.push('\t'),
                "br" | "cr" => text.push(if cells > 0 { ' ' } else { '\n' }),
                "noBreakHyphen" => text.push('-'),
                "numPr" => text.push_str("- "),
                name if SKIPPED.contains(&name) => _ = reader.read_to_end_into(tag.name(), &mut Vec::new())?,
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => in_text = false,
                "p" => text.push(if cells > 0 { ' ' } else { '\n' }),
                "tr" => text.push('\n'),
                "tc" => {
                    cells -= 1;
                    text.push_str("| ");
                }
                _ => {}
            },
            Event::Text(run) if in_text => text.push_str(&run.xml10_content()),
            Event::GeneralRef(entity) if in_text => text.push_str(&unescape(&format!("&{};", &*entity))?),
            Event::Eof => break,
            _ => {}
        }
    }
    Ok(reading)
}
