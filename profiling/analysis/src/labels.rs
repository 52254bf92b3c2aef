//! What a kernel's name says of where it comes from. Kokkos names an unlabelled kernel after the
//! type of its functor, as `Functor` or `Functor/Tag`, and does not say that it did.

use std::borrow::Cow;

use kp_profile::UNLABELLED;
use kp_profile::source::is_kokkos_library;

/// Kokkos wraps the functor of a reduction in these. It is their first argument.
const WRAPPERS: [&str; 2] = ["CombinedFunctorReducer<", "CombinedReductionFunctorWrapper<"];
/// As the demangler, GCC, Clang and Clang's symbols spell one.
const LAMBDAS: [&str; 4] = ["{lambda(", "<lambda(", "(lambda at ", "::$_"];

/// The name with the program's functor in place of Kokkos's wrappers around it.
pub fn unwrapped(name: &str) -> Cow<'_, str> {
    let mut functor = name;
    while let Some(arguments) = wrapper_arguments(functor) {
        let Some(end) = first_outside_brackets(arguments, ',') else { break };
        functor = &arguments[..end];
    }
    match first_outside_brackets(name, '/') {
        Some(tag) if functor.len() < name.len() => format!("{functor}{}", &name[tag..]).into(),
        _ => functor.into(),
    }
}

fn wrapper_arguments(name: &str) -> Option<&str> {
    // GCC's readable names leave this namespace out.
    let bare = name.strip_prefix("Kokkos::Impl::").unwrap_or(name);
    WRAPPERS.iter().find_map(|wrapper| bare.strip_prefix(wrapper))
}

fn first_outside_brackets(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0;
    text.find(|c| {
        depth += i32::from("<({".contains(c)) - i32::from(">)}".contains(c));
        depth == 0 && c == wanted
    })
}

/// Whether this is surely a type. Labels look like templates too, as `Blas::update<a,b,0>` does.
pub fn is_type(name: &str) -> bool {
    let is_class = |text: &str| {
        let class = text.split('<').next().unwrap_or(text);
        class.contains("::") && class.chars().all(|c| c.is_alphanumeric() || "_:".contains(c))
    };
    let (functor, tag) = name.split_at(first_outside_brackets(name, '/').unwrap_or(name.len()));
    let arguments = functor.strip_suffix('>').and_then(|it| Some(it.split_once('<')?.1));
    let has_types = arguments.is_some_and(|arguments| {
        arguments.contains("Kokkos::") || tag.strip_prefix('/').is_some_and(is_class)
    });
    // A GPU's name for a library's kernel is a function's, and may hold a lambda too.
    let is_function = name.starts_with("void ") && name.ends_with(')');
    name == UNLABELLED
        || LAMBDAS.iter().any(|mark| name.contains(mark)) && !is_function
        || wrapper_arguments(name).is_some()
        || is_class(functor) && has_types
}

/// Whether a kernel or a View is one of Kokkos or Kokkos Kernels, which the reader cannot change.
pub fn is_from_kokkos(name: &str) -> bool {
    let name = unwrapped(name);
    name.split_once("::").is_some_and(|(namespace, _)| is_kokkos_library(namespace))
}
