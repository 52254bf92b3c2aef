//! Fits template names into a column without making two of them look alike.

use std::borrow::Cow;

use hashbrown::HashMap;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::labels::unwrapped;

const GAP: &str = "...";
/// Below this there is no room for a start, a difference and a number.
pub(crate) const MIN_WIDTH: usize = 24;

/// Each name in at most `width` columns (24 at least). Names that differ stay different.
pub fn shorten(names: &[impl AsRef<str>], width: usize) -> Vec<String> {
    let width = width.max(MIN_WIDTH);
    let mut alike = HashMap::<String, Vec<&str>>::new();
    for name in names {
        alike.entry(fit(name.as_ref(), width)).or_default().push(name.as_ref());
    }
    let mut chosen = Vec::new();
    for (short, mut group) in alike {
        group.sort_unstable();
        group.dedup();
        match group[..] {
            [only] => chosen.push((only, short)),
            _ => chosen.extend(tell_apart(&group, width)),
        }
    }
    // A name that is shown whole has the first claim on its spelling.
    chosen.sort_unstable_by_key(|(name, short)| (name != short, *name));
    let mut uses = HashMap::<String, u32>::new();
    let mut shown = HashMap::new();
    for (name, first_choice) in chosen {
        let mut short = first_choice.clone();
        while uses.contains_key(&short) {
            let number = uses.entry_ref(&first_choice).and_modify(|n| *n += 1).or_default();
            let tag = format!(" #{number}");
            short = format!("{}{tag}", head(&first_choice, width - tag.len()));
        }
        uses.insert(short.clone(), 1);
        shown.insert(name, short);
    }
    names.iter().map(|name| shown[name.as_ref()].clone()).collect()
}

/// Gives up Kokkos's wrappers, the namespaces inside template arguments, the arguments from the
/// innermost outwards, the parameters of functions, and then the leading namespaces or else the
/// middle of the name.
pub fn fit(name: &str, width: usize) -> String {
    let width = width.max(MIN_WIDTH);
    if name.width() <= width {
        return name.into();
    }
    let own = unwrapped(name);
    if own.width() <= width {
        return own.into();
    }
    let bare = without_inner_namespaces(&own.replace("(anonymous namespace)::", ""));
    let mut text = String::new();
    for depth in [usize::MAX, 3, 2, 1, 0] {
        text = collapsed(&bare, depth);
        if text.width() <= width {
            return text;
        }
    }
    text = without_parameters(&text);
    if text.width() <= width {
        return text;
    }
    let room = width - GAP.len();
    let is_qualified = |start: &str| start.chars().all(|c| is_word(c) || ":<.>".contains(c));
    let cuts = text.match_indices("::").map(|(at, _)| text.split_at(at + 2));
    // A lambda is known by the function that holds it.
    let cuts = cuts.take_while(|(start, rest)| is_qualified(start) && rest.starts_with(is_word));
    let mut rests = cuts.map(|(_, rest)| rest).take(16);
    if let Some(rest) = rests.find(|rest| rest.width() <= room) {
        return format!("{GAP}{rest}");
    }
    format!("{}{GAP}{}", head(&text, room / 3), tail(&text, room - room / 3))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn without_inner_namespaces(name: &str) -> String {
    let mut bare = String::new();
    let mut depth = 0usize;
    for piece in name.split_inclusive("::") {
        depth = piece.chars().fold(depth, step);
        let namespace = piece.strip_suffix("::").filter(|rest| rest.ends_with(is_word));
        match namespace {
            Some(rest) if depth > 0 => bare.push_str(rest.trim_end_matches(is_word)),
            _ => bare.push_str(piece),
        }
    }
    bare
}

/// `solve(int, Mesh&)::{lambda(int)#1}` becomes `solve()::{lambda()#1}`.
fn without_parameters(name: &str) -> String {
    let mut text = String::new();
    let mut depth = 0;
    for c in name.chars() {
        depth -= usize::from(c == ')' && depth > 0);
        let opens = c == '(' && (depth > 0 || text.ends_with(|c| is_word(c) || c == '>'));
        if depth == 0 {
            text.push(c);
        }
        depth += usize::from(opens);
    }
    if depth == 0 { text } else { name.into() }
}

fn step(depth: usize, c: char) -> usize {
    match c {
        '<' => depth + 1,
        '>' => depth.saturating_sub(1),
        _ => depth,
    }
}

/// Arguments nested deeper than `kept` become `<...>`.
fn collapsed(name: &str, kept: usize) -> String {
    let mut text = String::new();
    let mut depth = 0;
    for (at, c) in name.char_indices() {
        let before = depth;
        depth = step(before, c);
        if before.min(depth) <= kept {
            text.push(c);
        }
        if before <= kept && depth > kept {
            // GCC spells a lambda as `<lambda(int)>`.
            text.push_str(if name[at..].starts_with("<lambda(") { "lambda" } else { GAP });
        }
    }
    // A `<` that never closes is a comparison, not a template.
    if depth == 0 { text } else { name.into() }
}

/// Shows the start of each name, and the place where it parts from the one most like it.
fn tell_apart<'a>(names: &[&'a str], width: usize) -> Vec<(&'a str, String)> {
    let own = |name: &'a str| if name.width() <= width { name.into() } else { unwrapped(name) };
    let mut sorted: Vec<_> = names.iter().map(|&name| (own(name), name)).collect();
    sorted.sort_unstable();
    let distinguish = |(place, (name, whole)): (usize, &(Cow<str>, &'a str))| {
        if name.width() <= width {
            return (*whole, name.to_string());
        }
        let neighbours = [place.wrapping_sub(1), place + 1].map(|other| sorted.get(other));
        let shared = neighbours.iter().flatten().map(|other| shared_bytes(name, &other.0)).max();
        let shared = &name[..shared.unwrap_or(0)];
        let word = &shared[shared.trim_end_matches(is_word).len()..];
        let from = shared.len() - tail(word, width / 4).len();
        let start = head(name, width / 3);
        let text = match from <= start.len() {
            true => name.to_string(),
            false => format!("{start}{GAP}{}", &name[from..]),
        };
        match text.width() <= width {
            true => (*whole, text),
            false => (*whole, format!("{}{GAP}", head(&text, width - GAP.len()))),
        }
    };
    sorted.iter().enumerate().map(distinguish).collect()
}

fn shared_bytes(a: &str, b: &str) -> usize {
    a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}

fn bytes_within(chars: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1);
        used <= width
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}

/// As much of the start of `text` as fits `width` columns.
fn head(text: &str, width: usize) -> &str {
    &text[..bytes_within(text.chars(), width)]
}

fn tail(text: &str, width: usize) -> &str {
    &text[text.len() - bytes_within(text.chars().rev(), width)..]
}
