//! The list of tools, and what a name that someone typed stands for.

pub struct Tool {
    /// The NAME of `libkp_NAME.so`.
    pub name: &'static str,
    /// The short name first, if it has one.
    spellings: &'static [&'static str],
    /// The settings that mean nothing unless the tool is in the list.
    pub switches: &'static [&'static str],
}

const fn tool(name: &'static str, spellings: &'static [&'static str]) -> Tool {
    Tool { name, spellings, switches: &[] }
}

/// Among those that write a profile, one that records more comes first.
pub const ALL: [Tool; 21] = [
    tool("space_time_stack", &["stack"]),
    tool("kernel_timer", &["timer", "simple_kernel_timer"]),
    tool("papi_connector", &["papi"]),
    tool("variorum_connector", &["variorum"]),
    tool("memory_events", &[]),
    tool("memory_usage", &[]),
    tool("hwm_mpi", &["hwm_mpi", "highwater_mark_mpi", "memory_hwm_mpi"]),
    tool("hwm", &["hwm", "highwater_mark", "memory_hwm"]),
    Tool {
        switches: &["KOKKOSP_KERNEL_FILTER", "KP_INCLUDE", "KP_EXCLUDE", "KP_REGION", "KP_CALLS"],
        ..tool("kernel_filter", &["filter"])
    },
    tool("kokkos_sampler", &["sampler"]),
    tool("kernel_logger", &["logger"]),
    tool("perfetto_connector", &["perfetto"]),
    tool("chrome_tracing", &["chrome"]),
    tool("nvtx_connector", &["nvtx"]),
    tool("nvtx_focused", &[]),
    tool("roctx_connector", &["roctx"]),
    tool("vtune_connector", &["vtune"]),
    tool("vtune_focused_connector", &["vtune_focused"]),
    tool("systemtap_connector", &["systemtap"]),
    tool("lttng", &["lttng", "lttng_connector"]),
    tool("view_of_views_bug_finder", &["view_of_views", "vov_bug_finder"]),
];

/// The NAME of the library that gives device times. It is no tool: the first one loads it.
pub const DEVICE_TIMES: &str = "device_times";
/// Likewise, that of the library that times MPI calls.
pub const MPI_TIMES: &str = "mpi_times";
/// The same for samples of the host.
pub const HOST_SAMPLES: &str = "host_samples";

/// What kokkos-tools has also called a library: on each line a file without `.so`, and its NAME.
/// The Makefile and CMake make the links.
const OTHER_NAMES: &str = include_str!("../other-names.txt");
/// The timer's file under this NAME writes JSON, as kokkos-tools' did.
pub const JSON_TIMER: &str = "kernel_timer_json";

/// Tools that ship their own Kokkos library, and the names that it goes by.
const PACKAGED: [(&str, &[&str]); 2] = [
    ("caliper", &["libcaliper.so", "libcaliper.so.2"]),
    ("timemory", &["kp_timemory.so", "libkp_timemory.so", "libtimemory.so"]),
];

impl Tool {
    pub fn short_name(&self) -> &'static str {
        self.spellings.first().unwrap_or(&self.name)
    }

    /// One of its switches that is set, and not blank.
    pub fn set_switch(&self) -> Option<&'static str> {
        let is_blank = |value: std::ffi::OsString| value.as_encoded_bytes().trim_ascii().is_empty();
        self.switches.iter().copied().find(|name| !std::env::var_os(name).is_none_or(is_blank))
    }
}

/// What a name in a list of tools stands for.
pub enum Request {
    Ours(&'static str),
    /// The tool's name, and the files to try.
    Packaged(&'static str, &'static [&'static str]),
    /// Only a library's file can have this name.
    File,
}

impl Request {
    pub fn of(spelling: &str) -> Request {
        let packaged = PACKAGED.iter().find(|(name, _)| spelling.eq_ignore_ascii_case(name));
        let packaged = packaged.map(|&(name, files)| Request::Packaged(name, files));
        library_name(spelling).map(Request::Ours).or(packaged).unwrap_or(Request::File)
    }
}

pub fn file_name(name: &str) -> String {
    format!("libkp_{name}.so")
}

/// One name for each tool, for a message.
pub fn short_names() -> String {
    let names = ALL.iter().map(Tool::short_name).chain(PACKAGED.map(|(name, _)| name));
    names.collect::<Vec<_>>().join(", ")
}

/// The NAME for any spelling: in any case, with `-` or `_`, and with or without `libkp_` and `.so`.
pub fn library_name(spelling: &str) -> Option<&'static str> {
    let name = bare(spelling);
    let found = ALL.iter().find(|tool| tool.name == name || tool.spellings.contains(&&*name));
    let mut others = OTHER_NAMES.lines().filter_map(|line| line.split_once(' '));
    let other = || Some(others.find(|(file, _)| bare(file) == name)?.1);
    (name == JSON_TIMER).then_some(JSON_TIMER).or(found.map(|tool| tool.name)).or_else(other)
}

fn bare(spelling: &str) -> String {
    let spelling = spelling.trim().to_ascii_lowercase().replace('-', "_");
    let stem = spelling.strip_suffix(".so").unwrap_or(&spelling);
    stem.strip_prefix("libkp_").or(stem.strip_prefix("kp_")).unwrap_or(stem).into()
}
