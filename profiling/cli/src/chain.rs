//! From the names of tools to the variables that make a Kokkos program load them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kp_launch::tools::{self, Request, library_name};

use crate::locate;
use crate::output::shown;

pub const LIST: &str = "KOKKOS_TOOLS_LIBS";
/// The only one that Kokkos 3.4 reads. Later versions warn of it, and abort if the two differ.
pub const OLD_LIST: &str = "KOKKOS_PROFILE_LIBRARY";
pub const OUTPUT_DIR: &str = "KP_OUTPUT_DIR";
pub const DEVICE_TIMES: &str = "KP_DEVICE_TIMES";
const OPENCL_LAYERS: &str = "OPENCL_LAYERS";

pub const FILTER: &str = "kernel_filter";
pub const SAMPLER: &str = "kokkos_sampler";
/// Leads a list that none of its own entries can lead: it costs nothing, and drops nothing.
const PLAIN_HEAD: &str = "hwm";

/// The settings of our tools, and of the third-party ones that we know by name.
const SETTING_PREFIXES: [&str; 7] =
    ["KOKKOS", "KP_", "PAPI_", "VARIORUM_", "CALI_", "TIMEMORY_", "INTEL_LIBITTNOTIFY"];

pub type Variables = Vec<(&'static str, OsString)>;

/// The argument of `kp run` and `kp env` that chooses between Kokkos's two variables.
#[derive(clap::Args, Clone, Copy)]
pub struct Age {
    /// Leave out the variable that Kokkos 3.4 needs, and later versions warn of
    #[arg(long)]
    new_kokkos: bool,
}

/// The argument of `kp run` and `kp env` that asks for device times.
#[derive(clap::Args, Clone, Copy)]
pub struct Timing {
    /// Time kernels by the device's own clock, with no fences: for CUDA, or SYCL on OpenCL
    #[arg(long)]
    device_times: bool,
}

impl Timing {
    pub fn variables(self) -> Result<Variables> {
        if !self.device_times {
            return Ok(Vec::new());
        }
        // OpenCL's loader takes its layers before Kokkos takes its tools.
        let ours = locate::our_library(tools::DEVICE_TIMES)?;
        let others = variable(OPENCL_LAYERS).unwrap_or_default();
        let others = env::split_paths(&others).filter(|it| *it != ours && *it != Path::new(""));
        let layers = env::join_paths(others.chain([ours.clone()])).with_context(|| {
            format!("{}: OpenCL cannot load from a path with a ':'", shown(&ours))
        })?;
        Ok(vec![(DEVICE_TIMES, "1".into()), (OPENCL_LAYERS, layers)])
    }
}

struct Link {
    path: PathBuf,
    /// Its NAME, if it is one of our libraries.
    ours: Option<&'static str>,
}

pub struct Chain {
    links: Vec<Link>,
}

/// The variable's value, unless it is blank.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
}

pub fn filter_variable() -> Option<&'static str> {
    tools::ALL.iter().find(|tool| tool.name == FILTER)?.set_switch()
}

impl Link {
    fn ours(name: &'static str) -> Result<Link> {
        Ok(Link { path: locate::our_library(name)?, ours: Some(name) })
    }

    fn find(tool: &str) -> Result<Link> {
        let path = match Request::of(tool) {
            Request::Ours(name) => return Link::ours(name),
            Request::Packaged(name, files) => {
                files.iter().find_map(|file| locate::packaged_library(file)).with_context(|| {
                    format!(
                        "{name}'s {} is not on LD_LIBRARY_PATH or CMAKE_PREFIX_PATH; load its \
                         module, or give the library's path",
                        files[0]
                    )
                })?
            }
            _ if Path::new(tool).is_file() => tool.into(),
            _ if tool.contains('/') => bail!("there is no library {tool:?}"),
            _ => locate::library(tool).with_context(|| unknown(tool))?,
        };
        let path = path::absolute(path)?;
        // kokkos-tools' libraries have the same names as ours, so only the path can tell.
        let name = path.file_name().and_then(OsStr::to_str).and_then(library_name);
        let ours = name.filter(|name| {
            locate::our_library(name)
                .is_ok_and(|ours| ours.canonicalize().ok() == path.canonicalize().ok())
        });
        Ok(Link { path, ours })
    }

    fn is_gate(&self) -> bool {
        matches!(self.ours, Some(FILTER | SAMPLER))
    }
}

fn unknown(tool: &str) -> String {
    format!("there is no tool {tool:?}; give a library's path, or one of: {}", tools::short_names())
}

impl Chain {
    /// Each of `lists` holds names or paths, separated by commas or semicolons.
    pub fn new(lists: &[String]) -> Result<Chain> {
        let mut chain = Chain { links: Vec::new() };
        let tools = lists.iter().flat_map(|list| list.split([',', ';'])).map(str::trim);
        for tool in tools.filter(|tool| !tool.is_empty()) {
            let link = Link::find(tool)?;
            if chain.links.iter().all(|known| known.path != link.path) {
                chain.links.push(link);
            }
        }
        let last = chain.links.last().context("the list of tools is empty")?;
        ensure!(
            !last.is_gate(),
            "the filter and the sampler act on the tools after them; add one, as in filter,timer"
        );
        if filter_variable().is_some() && chain.place_of(FILTER).is_none() {
            chain.links.insert(0, Link::ours(FILTER)?);
        }
        chain.put_ours_first()?;
        for Link { path, .. } in &chain.links {
            let has_separator = path.as_os_str().as_encoded_bytes().contains(&b';');
            ensure!(!has_separator, "{}: Kokkos cannot load from a path with a ';'", shown(path));
        }
        Ok(chain)
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        self.links.iter().position(|link| link.ours == Some(name))
    }

    /// Kokkos opens only the first entry, and only ours open the rest. A gate must keep its place.
    fn put_ours_first(&mut self) -> Result<()> {
        let first_of_ours = self.links.iter().position(|link| link.ours.is_some());
        let movable = first_of_ours.filter(|&place| place == 0 || !self.links[place].is_gate());
        match movable.or(self.place_of(PLAIN_HEAD)) {
            Some(place) => self.links[..=place].rotate_right(1),
            None => self.links.insert(0, Link::ours(PLAIN_HEAD)?),
        }
        Ok(())
    }

    /// The list, then `settings`, then what makes Open MPI carry them all to other nodes.
    pub fn variables(&self, age: Age, settings: Variables) -> Variables {
        let paths: Vec<_> = self.links.iter().map(|link| link.path.as_os_str()).collect();
        let list = paths.join(OsStr::new(";"));
        let mut variables = vec![(LIST, list.clone())];
        if !age.new_kokkos || env::var_os(OLD_LIST).is_some() {
            variables.push((OLD_LIST, list));
        }
        variables.extend(settings);
        variables.extend(forwarding(&variables));
        variables
    }
}

/// Other launchers pass the whole environment on. Open MPI 5 does so when asked. Open MPI 4 takes
/// a list; its documented `mca_base_env_list` would be fatal beside a `-x` of the user's, so this
/// is the one that its `--tune` files fill.
fn forwarding(ours: &Variables) -> Variables {
    const OPEN_MPI_4: &str = "OMPI_MCA_mca_base_env_list_internal";
    const OPEN_MPI_5: &str = "PRTE_MCA_prte_fwd_environment";
    let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut names: Vec<_> = inherited
        .filter(|name| SETTING_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
        .chain(ours.iter().map(|(name, _)| name.to_string()))
        .collect();
    let listed = env::var(OPEN_MPI_4).unwrap_or_default();
    let is_set = |name: &&str| name.contains('=') || env::var_os(name).is_some();
    names.extend(listed.split(';').filter(is_set).map(String::from));
    names.sort_unstable();
    names.dedup();
    let everything = variable(OPEN_MPI_5).unwrap_or("1".into());
    vec![(OPEN_MPI_4, names.join(";").into()), (OPEN_MPI_5, everything)]
}
