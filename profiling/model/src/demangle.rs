//! From a label as Kokkos passes it to the name that reports show.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

use crate::text::decode;

pub const UNLABELLED: &str = "(unlabelled)";

/// Back references let a short symbol expand without bound; past this it stays mangled.
const MAX_DEMANGLED_BYTES: usize = 32 << 10;
/// The demangler recurses, and a hook may run on a thread with a small stack.
const STACK_BYTES: usize = 256 << 10;

/// Demangles `Functor` and `Functor/Tag`, and makes any bytes valid text.
pub fn display_name(label: &[u8]) -> Cow<'_, str> {
    let text = decode(label);
    if text.is_empty() {
        return UNLABELLED.into();
    }
    // A scan with no early exit is vectorized, and several times quicker than the split.
    let has_tag = label.iter().fold(false, |found, &byte| found | (byte == b'/'));
    let Some((functor, tag)) = has_tag.then(|| text.split_once('/')).flatten() else {
        return demangle(&text).map_or(text, Cow::Owned);
    };
    match (demangle(functor), demangle(tag)) {
        (None, None) => text,
        (left, right) => {
            let (left, right) = (left.as_deref(), right.as_deref());
            format!("{}/{}", left.unwrap_or(functor), right.unwrap_or(tag)).into()
        }
    }
}

/// Almost any short word is a valid mangled type (`i`, `f`, `Pi`, `2nd`), so only the forms that
/// the name of a class or a lambda takes are tried.
fn could_be_mangled(text: &str) -> bool {
    match text.as_bytes() {
        [b'N' | b'Z', _, _, _, ..] | [b'_', b'Z', ..] | [b'S', b't', b'1'..=b'9', ..] => true,
        [b'1'..=b'9', rest @ ..] => rest.len() > 2,
        _ => false,
    }
}

fn demangle(text: &str) -> Option<String> {
    if !could_be_mangled(text) || text.len() > MAX_DEMANGLED_BYTES || text.contains([' ', ':']) {
        return None;
    }
    let mut name = Bounded(String::new());
    stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, || {
        Symbol::new(text).ok()?.structured_demangle(&mut name, &DemangleOptions::new()).ok()
    })?;
    Some(name.0)
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::display_name;

    #[test]
    fn functors_tags_and_lambdas_are_demangled() {
        assert_eq!(display_name(b"N3App6TesterE/N3App3TagE"), "App::Tester/App::Tag");
        assert_eq!(display_name(b"Z4mainEUliE_"), "main::{lambda(int)#1}");
        assert_eq!(display_name(b"4AxpyIdE"), "Axpy<double>");
        assert_eq!(display_name(b"solve/N3App3TagE"), "solve/App::Tag");
    }

    #[test]
    fn words_that_happen_to_be_mangled_types_stay() {
        for label in ["i", "f", "Pi", "Sd", "2nd", "1D", "3Dfft", "Norm", "Zero", "a/b", "i/o"] {
            assert_eq!(display_name(label.as_bytes()), label);
        }
    }

    #[test]
    fn empty_labels_and_bad_bytes_get_a_name() {
        assert_eq!(display_name(b""), "(unlabelled)");
        assert_eq!(display_name(b"caf\xe9"), "caf\\xe9");
    }
}
