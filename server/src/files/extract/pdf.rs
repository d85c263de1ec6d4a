//! The text of a PDF, page by page.

use super::Reading;
use chat_bridge_protocol::Caveat;
use pdf_extract::{Document, PlainTextOutput, output_doc_page};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub fn read(bytes: &[u8]) -> Result<Reading, Caveat> {
    // Loading opens a file whose password only restricts printing or copying.
    let document = Document::load_mem(bytes).map_err(|error| match error {
        pdf_extract::Error::Decryption(_) | pdf_extract::Error::InvalidPassword => Caveat::Password,
        _ => Caveat::Damaged,
    })?;
    if document.is_encrypted() {
        return Err(Caveat::Password);
    }
    let (mut reading, mut read, mut blank, mut broken) = (Reading::default(), 0, 0, 0);
    for number in document.get_pages().into_keys() {
        let text = page(&document, number);
        match text.as_deref().map(str::trim) {
            None => broken += 1,
            Some("") => blank += 1,
            Some(_) => read += 1,
        }
        let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty());
        reading.text += &format!("[Page {number}]\n{}\n\n", text.unwrap_or("(No text could be read on this page.)"));
        if reading.is_full() {
            break;
        }
    }
    match (read, blank) {
        (0, 0) => return Err(Caveat::Damaged),
        (0, _) => return Err(Caveat::NoText),
        _ => reading.caveats.extend((blank + broken > 0).then_some(Caveat::PagesWithoutText)),
    }
    Ok(reading)
}

/// The library panics on fonts that it does not know, which should cost only that page.
fn page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let write = || output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(write)).ok()?.ok()?;
    Some(text)
}
