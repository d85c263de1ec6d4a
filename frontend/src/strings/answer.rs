//! The words on and under an answer.

pub const COPY: &str = "Copy";
pub const COPY_ANSWER: &str = "Copy the answer";
pub const COPY_CODE: &str = "Copy the code";
pub const COPY_TABLE: &str = "Copy the table";
pub const DOWNLOAD_TABLE: &str = "Download CSV";
pub const TABLE_FILE: &str = "table.csv";
pub const GOOD: &str = "Good answer";
pub const BAD: &str = "Bad answer";
pub const COMMENT: &str = "Add a comment (optional)";
pub const WHO_SEES: &str = "Your administrator can see your rating and comment, with this question and answer.";
pub const SEND_COMMENT: &str = "Send comment";
pub const THANKS: &str = "Thank you for your feedback.";

pub fn copied(allowed: bool) -> &'static str {
    if allowed { "Copied" } else { "Could not copy" }
}
