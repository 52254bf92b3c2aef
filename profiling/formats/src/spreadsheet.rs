//! Labels as cells of a CSV file.

use std::borrow::Cow;

use kp_profile::text::escaped;

/// Whether a spreadsheet would compute a cell that holds `text`, even one in quotes.
pub fn is_formula(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'))
}

/// A cell that a spreadsheet and a terminal show as text. What would be a formula gets a leading
/// apostrophe.
pub fn cell(text: &str) -> Cow<'_, str> {
    let guard = if is_formula(text.as_bytes()) { "'" } else { "" };
    let text = escaped(text, |c| match c {
        '\n' | '\t' => c.into(),
        _ => c.escape_default().to_string(),
    });
    // Some spreadsheets also split at a semicolon or a tab.
    if guard.is_empty() && !text.contains([',', '"', '\n', ';', '\t']) {
        return text;
    }
    format!("\"{guard}{}\"", text.replace('"', "\"\"")).into()
}
