//! What makes Open MPI carry the tools' variables to other nodes, and no others: each node keeps
//! its own `TMPDIR` and its own choice of GPUs. Other launchers carry the whole environment unasked.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use crate::chain::{Variables, variable};

/// Open MPI 5 takes patterns, and matches them when it starts.
const PATTERNS: &str = "PMIX_MCA_pmdl_ompi_include_envars";
const ITS_OWN_PATTERNS: &str = "OMPI_*,OPAL_*";
/// Open MPI 4 takes names, in one of two lists. The first is fatal beside a `-x` or beside the
/// second, which is the one that its `--tune` files fill.
const USERS_LIST: &str = "OMPI_MCA_mca_base_env_list";
const USERS_DELIMITER: &str = "OMPI_MCA_mca_base_env_list_delimiter";
const INNER_LIST: &str = "OMPI_MCA_mca_base_env_list_internal";
/// Open MPI 4 takes a listed variable whose value has a `=` for an assignment to another.
const ASSIGNMENT: &str = "KP_ASSIGN_";
/// All ranks must agree on these. They are set even when blank, as only then can they be listed
/// for a `KP_MPI=1 mpirun` that follows.
const MERGING: [&str; 2] = ["KP_MPI", "KP_MPI_ROLL_CALL"];

/// For `ours`, which are about to be set, and for the inherited variables with these prefixes.
pub fn variables(ours: &Variables, prefixes: &[&str]) -> Variables {
    let has_prefix = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let inherited = env::vars_os().filter_map(|(name, it)| Some((name.into_string().ok()?, it)));
    let mut carried: BTreeMap<_, _> =
        inherited.filter(|(name, _)| has_prefix(name) && !name.starts_with(ASSIGNMENT)).collect();
    carried.extend(ours.iter().cloned());
    let merging =
        MERGING.map(|name| (name.into(), carried.entry(name.into()).or_default().clone()));
    let mut variables = merging.to_vec();

    let patterns = variable(PATTERNS).unwrap_or(ITS_OWN_PATTERNS.into());
    let exact = carried.keys().filter(|name| !has_prefix(name)).cloned();
    let added = prefixes.iter().map(|prefix| format!("{prefix}*")).chain(exact);
    let patterns = patterns.to_string_lossy();
    variables.push((PATTERNS.into(), joined(patterns.split(','), added, ",")));

    let mut names = Vec::new();
    for (name, value) in &carried {
        if value.as_encoded_bytes().contains(&b'=') {
            let assignment = [name.as_ref(), value.as_os_str()].join("=".as_ref());
            variables.push((format!("{ASSIGNMENT}{name}"), assignment));
            names.push(format!("{ASSIGNMENT}{name}"));
        } else {
            names.push(name.clone());
        }
    }
    // A listed name that is not set ends the list with a complaint.
    names.sort_by_key(|name| MERGING.contains(&name.as_str()));
    let (list, delimiter) = match env::var_os(USERS_LIST) {
        Some(_) => (USERS_LIST, env::var(USERS_DELIMITER).unwrap_or(";".into())),
        None => (INNER_LIST, ";".into()),
    };
    let listed = env::var(list).unwrap_or_default();
    let is_ours = |name: &str| {
        name.starts_with(ASSIGNMENT) || carried.contains_key(name) || name == crate::chain::OLD_LIST
    };
    let stays = |name: &&str| name.contains('=') || env::var_os(name).is_some() && !is_ours(name);
    variables
        .push((list.into(), joined(listed.split(&delimiter).filter(stays), names, &delimiter)));
    variables
}

fn joined<'a>(
    listed: impl Iterator<Item = &'a str>,
    added: impl IntoIterator<Item = String>,
    delimiter: &str,
) -> OsString {
    let listed: Vec<_> = listed.map(String::from).collect();
    let added = added.into_iter().filter(|entry| !listed.contains(entry));
    listed.iter().cloned().chain(added).collect::<Vec<_>>().join(delimiter).into()
}

/// `mpirun --mca mca_base_env_list LIST` is fatal beside the inner list, so that joins it.
pub fn merge_into_arguments(command: &mut [OsString], variables: &mut Variables) {
    let flag = command.iter().position(|word| word == "mca_base_env_list");
    if let Some(list) = flag.and_then(|flag| command.get_mut(flag + 1))
        && let Some(place) = variables.iter().position(|(name, _)| name == INNER_LIST)
    {
        list.extend([";".into(), variables.remove(place).1]);
    }
}
