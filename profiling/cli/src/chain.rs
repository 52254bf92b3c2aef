//! From the names of tools to the variables that make a Kokkos program load them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kp_launch::tools::{self, Request, library_name};

use crate::output::shown;
use crate::{forwarding, locate};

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

/// The settings of our tools. Kokkos's own, such as its number of threads, are not ours to carry.
const SETTING_PREFIXES: [&str; 4] = ["KP_", "KOKKOS_TOOLS_", "KOKKOSP_", "KOKKOS_PROFILE_EXPORT_"];
/// Those of other products, which are ours only if a library with this in its name is in the list.
const OTHER_PREFIXES: [(&str, &str); 5] = [
    ("papi", "PAPI_"),
    ("variorum", "VARIORUM_"),
    ("caliper", "CALI_"),
    ("timemory", "TIMEMORY_"),
    ("vtune", "INTEL_LIBITTNOTIFY"),
];

pub type Variables = Vec<(String, OsString)>;

/// The arguments of `kp run` and `kp env` that choose between Kokkos's two variables.
#[derive(clap::Args, Clone, Copy)]
pub struct Age {
    /// Also set the variable that a Kokkos before 3.7 needs, and later versions warn of
    #[arg(long)]
    old_kokkos: bool,

    /// Never set that variable
    #[arg(long, conflicts_with = "old_kokkos")]
    new_kokkos: bool,
}

impl Age {
    /// Whether the old variable is to be set; if not, it is to be removed. `found` tells whether
    /// the program's Kokkos is old, if that is known. Whoever has set the variable may know.
    pub fn is_old(self, found: Option<bool>) -> bool {
        let is_set = || variable(OLD_LIST).is_some();
        self.old_kokkos || !self.new_kokkos && found.unwrap_or_else(is_set)
    }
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
        Ok(vec![(DEVICE_TIMES.into(), "1".into()), (OPENCL_LAYERS.into(), layers)])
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
    pub fn variables(&self, for_old_kokkos: bool, settings: Variables) -> Variables {
        let paths: Vec<_> = self.links.iter().map(|link| link.path.as_os_str()).collect();
        let list = paths.join(OsStr::new(";"));
        let mut variables = vec![(LIST.into(), list.clone())];
        variables.extend(for_old_kokkos.then(|| (OLD_LIST.into(), list)));
        variables.extend(settings);
        let files = self.links.iter().filter_map(|link| link.path.file_name()?.to_str());
        let files: String = files.collect();
        let others = OTHER_PREFIXES.iter().filter(|(name, _)| files.contains(name));
        let prefixes: Vec<_> = SETTING_PREFIXES.into_iter().chain(others.map(|it| it.1)).collect();
        variables.extend(forwarding::variables(&variables, &prefixes));
        variables
    }
}
