//! The list of libraries that Kokkos was given.

use crate::event::KOKKOS_3_4_INTERFACE;
use crate::output::settings::tidy;

/// That of Kokkos 4.5 and later.
const CURRENT_INTERFACE: u64 = 20240906;

/// For a run that starts before Kokkos. Only an old Kokkos is given the old variable.
pub fn likely_interface_version() -> u64 {
    let is_old = std::env::var_os("KOKKOS_PROFILE_LIBRARY").is_some_and(|list| !list.is_empty());
    if is_old { KOKKOS_3_4_INTERFACE } else { CURRENT_INTERFACE }
}

/// The lists that Kokkos may have used, the likeliest first. One that was set from code is not
/// among them.
pub fn candidates(command: &[String], interface_version: u64) -> Vec<String> {
    let mut variables = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];
    if interface_version <= KOKKOS_3_4_INTERFACE {
        variables.reverse();
    }
    let from_flags = command.iter().enumerate().rev().filter_map(|(place, word)| {
        let flags = ["--kokkos-tools-libs", "--kokkos-tools-library"];
        match flags.iter().find_map(|flag| word.strip_prefix(flag))? {
            "" => command.get(place + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        }
    });
    from_flags.chain(variables.iter().filter_map(|name| std::env::var(name).ok())).collect()
}

pub fn entries(list: &str) -> Vec<String> {
    list.split(';').map(tidy).filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
}
