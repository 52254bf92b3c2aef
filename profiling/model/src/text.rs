//! Labels and numbers as text.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

/// Bytes that are not UTF-8 become `\xNN`, so that labels that differ stay different.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    }
    text.into()
}

/// Whole blocks take a few instructions each, so the last one overlaps the one before.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    let all =
        |bytes: &[u8]| bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    match bytes.last_chunk::<16>() {
        Some(last) => all(last) && bytes.as_chunks::<16>().0.iter().all(|block| all(block)),
        None => all(bytes),
    }
}

/// Adds a label as [`decode`] and [`printable`] would make it.
#[inline]
pub fn push_printable(out: &mut Vec<u8>, label: &[u8]) {
    match is_plain(label) {
        true => out.extend_from_slice(label),
        false => out.extend_from_slice(printable(&decode(label)).as_bytes()),
    }
}

/// Escapes what would break a line or drive a terminal.
#[inline]
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain(text.as_bytes()) {
        return text.into();
    }
    escaped(text, |c| c.escape_default().to_string())
}

/// Replaces each control character, line separator and mark that reorders text.
pub fn escaped(text: &str, spelling: impl Fn(char) -> String) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    let mut inert = String::new();
    for c in text.chars() {
        if is_active(c) { inert.push_str(&spelling(c)) } else { inert.push(c) }
    }
    inert.into()
}

/// A label in quotes for a message, cut to a length that suits one line.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((cut, _)) => format!("\"{}...\"", printable(&text[..cut])),
        None => format!("\"{}\"", printable(text)),
    }
}

/// A JSON string, with its quotes. JSON itself lets pass some of what drives a terminal.
pub fn json_string(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    match text.bytes().all(|byte| byte < 0x7f) {
        true => json,
        false => escaped(&json, |c| format!("\\u{:04x}", u32::from(c))).into(),
    }
}

/// 0 for a share of nothing.
pub fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole * 100.0 } else { 0.0 }
}

/// From `000` to `999`, with the first digit in the lowest byte.
static THREE_DIGITS: [u32; 1000] = {
    let (mut table, mut number) = ([0; 1000], 0);
    while number < 1000 {
        let digits = (number / 100) | (number / 10 % 10) << 8 | (number % 10) << 16;
        table[number as usize] = digits + u32::from_le_bytes(*b"000\0");
        number += 1;
    }
    table
};

/// Writes `scaled / 10^DECIMALS` with no floating-point arithmetic.
#[inline(always)]
pub fn write_scaled<const DECIMALS: usize>(out: &mut impl Write, scaled: u64) -> io::Result<()> {
    // The last whole digit and the decimals have a fixed length, which is far quicker to write.
    let ten = 10u64.pow(DECIMALS as u32 + 1);
    if scaled >= ten {
        out.write_all(itoa::Buffer::new().format(scaled / ten).as_bytes())?;
    }
    const { assert!(DECIMALS + 2 <= size_of::<u64>()) };
    let (mut text, mut rest) = (0, (scaled % ten) as u32);
    for _ in 0..DECIMALS / 3 {
        text = text << 24 | u64::from(THREE_DIGITS[rest as usize % 1000]);
        rest /= 1000;
    }
    for _ in 0..DECIMALS % 3 {
        text = text << 8 | u64::from(b'0' + (rest % 10) as u8);
        rest /= 10;
    }
    text = text << 16 | u64::from(u16::from_le_bytes([b'0' + rest as u8, b'.']));
    out.write_all(&text.to_le_bytes()[..DECIMALS + 2])
}

/// C's `%f`. The standard formatter would take most of the time of a long table.
#[inline]
pub fn write_fixed(out: &mut impl Write, value: f64) -> io::Result<()> {
    let scaled = value * 1e6;
    // The signed conversion is one instruction.
    let whole = scaled as i64;
    let fraction = scaled - whole as f64;
    // Near a half, the rounding of the product could decide the last digit.
    if (0.0..1e11).contains(&scaled) && (fraction - 0.5).abs() > 1e-4 {
        write_scaled::<6>(out, whole as u64 + u64::from(fraction > 0.5))
    } else {
        write!(out, "{value:.6}")
    }
}

/// C's `%.2e`.
pub fn scientific(value: f64) -> String {
    let (mantissa, exponent) = split_exponent(value, 2);
    format!("{mantissa}e{exponent:+03}")
}

/// C's `%g`.
pub fn general(value: f64) -> String {
    let trim = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    match split_exponent(value, 5) {
        (_, exponent @ -4..6) => trim(&format!("{value:.*}", (5 - exponent) as usize)),
        (mantissa, exponent) => format!("{}e{exponent:+03}", trim(&mantissa)),
    }
}

fn split_exponent(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

/// A time with three digits and the unit that suits it.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")];
    match units.iter().find(|(size, _)| seconds.abs() >= size * 0.9995) {
        Some((size, unit)) => three_digits(seconds / size, unit),
        None => "0 s".into(),
    }
}

/// A size with three digits and the binary unit that suits it.
pub fn size(bytes: f64) -> String {
    let units = [(4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")];
    match units.iter().find(|(power, _)| bytes.abs() >= 1024f64.powi(*power)) {
        Some((power, unit)) => three_digits(bytes / 1024f64.powi(*power), unit),
        None => format!("{bytes:.0} B"),
    }
}

/// A count or an amount of anything, with three digits and a decimal prefix.
pub fn quantity(value: f64) -> String {
    let prefixes = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    match prefixes.iter().find(|(size, _)| value.abs() >= size * 0.9995) {
        Some((size, prefix)) => three_digits(value / size, prefix),
        None if value.fract() == 0.0 => format!("{value:.0}"),
        None if value.abs() < 0.1 => scientific(value),
        None => three_digits(value, "").trim_end().to_owned(),
    }
}

fn three_digits(value: f64, unit: &str) -> String {
    let decimals = usize::from(value.abs() < 99.95) + usize::from(value.abs() < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// A mean of counts: whole, or with three digits where a rounded one would mislead.
pub fn mean_count(mean: f64) -> String {
    match mean {
        _ if mean >= 99.95 || mean.fract() == 0.0 => format!("{mean:.0}"),
        _ => general(format!("{mean:.2e}").parse().unwrap_or(mean)),
    }
}

/// `1 call`, `2 calls`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Rising numbers as `0-3, 7`. A long list ends in dots.
pub fn ranges(numbers: impl IntoIterator<Item = u32>) -> String {
    const MAX_RANGES: usize = 8;
    let numbers: Vec<_> = numbers.into_iter().collect();
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    let mut parts: Vec<_> = runs.take(MAX_RANGES + 1).map(range).collect();
    if let Some(last) = parts.get_mut(MAX_RANGES) {
        *last = "...".into();
    }
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_fixed_format_agrees_with_the_exact_one() {
        let awkward = (0..20_000u32).map(|n| f64::from(n) * 5e-7);
        let spread = (0..20_000).map(|n| 1.003f64.powi(n - 8_000));
        for value in awkward.chain(spread).chain([-1.5, 0.9999996]) {
            let mut text = Vec::new();
            write_fixed(&mut text, value).unwrap();
            assert_eq!(String::from_utf8(text).unwrap(), format!("{value:.6}"));
        }
    }

    #[test]
    fn numbers_are_spelled_as_c_spells_them() {
        assert_eq!([0.0, 0.252, 14_300.0].map(scientific), ["0.00e+00", "2.52e-01", "1.43e+04"]);
        let spelled = [0.0, 100.0, 1.613_744, 6.789_77e-5, 999_999.9].map(general);
        assert_eq!(spelled, ["0", "100", "1.61374", "6.78977e-05", "1e+06"]);
    }

    #[test]
    fn units_follow_the_size() {
        assert_eq!(
            [0.0, 0.9999, 0.01234, 250.0].map(duration),
            ["0 s", "1.00 s", "12.3 ms", "250 s"]
        );
        assert_eq!([8.0, 5.0 * 1024.0 * 1024.0].map(size), ["8 B", "5.00 MiB"]);
    }

    #[test]
    fn a_label_cannot_break_a_line_or_drive_a_terminal() {
        assert_eq!(printable("a\nb\x1b[31m\u{9b}\"é\""), "a\\nb\\u{1b}[31m\\u{9b}\"é\"");
    }
}
