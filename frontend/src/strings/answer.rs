//! The words on and under an answer.

use super::{Words, t};

pub const COPY: Words = Words("Copy");
pub const COPY_ANSWER: Words = Words("Copy the answer");
pub const COPY_CODE: Words = Words("Copy the code");
pub const COPY_TABLE: Words = Words("Copy the table");
pub const DOWNLOAD_TABLE: Words = Words("Download CSV");
pub const TABLE_FILE: Words = Words("table.csv");
pub const GOOD: Words = Words("Good answer");
pub const BAD: Words = Words("Bad answer");
pub const COMMENT: Words = Words("Add a comment (optional)");
pub const WHO_SEES: Words = Words("Your administrator can see your rating and comment, with this question and answer.");
pub const SEND_COMMENT: Words = Words("Send comment");
pub const THANKS: Words = Words("Thank you for your feedback.");

pub fn copied(allowed: bool) -> &'static str {
    if allowed { t("Copied") } else { t("Could not copy") }
}
