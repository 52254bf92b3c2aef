//! A function's symbol as a person would name it.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::Frame;

/// A longer symbol stays mangled.
const MAX_SYMBOL_BYTES: usize = 16 << 10;

impl Frame {
    /// With its namespaces and classes, but no return type, parameters or template arguments.
    pub fn function(&self) -> String {
        // The compiler marks its own copies of a function, as with `.cold` and `.isra.0`.
        let symbol = self.symbol.split(['.', '@']).next().unwrap_or_default();
        let options = DemangleOptions::new().no_params().no_return_type();
        let demangled = || Symbol::new(symbol).ok()?.demangle_with_options(&options).ok();
        let is_mangled = symbol.starts_with("_Z") && symbol.len() <= MAX_SYMBOL_BYTES;
        without_arguments(is_mangled.then(demangled).flatten().as_deref().unwrap_or(symbol))
    }

    /// The outermost namespace or class of a mangled symbol. It needs no demangler, which may fail.
    pub fn namespace(&self) -> Option<&str> {
        let name = self.symbol.strip_prefix("_Z")?.trim_start_matches('Z');
        let nested = name.strip_prefix('N').map(|it| it.trim_start_matches(['K', 'V', 'R', 'O']));
        if nested.unwrap_or(name).starts_with('S') {
            return Some("std");
        }
        let (length, rest) = nested?.split_at(nested?.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    }
}

/// Drops what is in angle brackets, and the parameters of a function that holds a lambda.
fn without_arguments(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let (mut short, mut depth) = (String::new(), 0usize);
    for c in name.chars() {
        let is_operator = short.trim_end_matches(['<', '>', '(', '-', '=']).ends_with("operator");
        match c {
            '<' | '(' if depth > 0 || !is_operator => depth += 1,
            '>' | ')' if depth > 0 => depth -= 1,
            _ if depth == 0 => short.push(c),
            _ => {}
        }
    }
    short.replace(" const::", "::").trim_end_matches(" const").trim_end().into()
}

#[cfg(test)]
mod tests {
    use crate::Frame;

    #[test]
    fn a_function_is_named_without_its_types() {
        for (symbol, function, namespace) in [
            ("main", "main", None),
            ("f", "f", None),
            ("_ZL4stepi.constprop.0", "step", None),
            ("_ZNK3app6SolverIdE4stepIiEEvT_.cold", "app::Solver::step", Some("app")),
            ("_ZN12_GLOBAL__N_14haloEv", "halo", Some("_GLOBAL__N_1")),
            ("_ZZN3app3runEiENKUliE_clEi", "app::run::{lambda#1}::operator()", Some("app")),
            ("_ZN3app3VecltERKS0_", "app::Vec::operator<", Some("app")),
            ("_ZNSt6vectorIiSaIiEE5clearEv", "std::vector::clear", Some("std")),
            ("_ZSt4sortIPiEvT_S1_", "std::sort", Some("std")),
        ] {
            let frame = Frame { symbol: symbol.into(), line: None };
            assert_eq!((&*frame.function(), frame.namespace()), (function, namespace));
        }
    }
}
