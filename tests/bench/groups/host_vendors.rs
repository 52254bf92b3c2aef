//! VTune, SystemTap, PAPI and Variorum, each beyond the bare calls to its consumer.

use std::path::PathBuf;

use kp_tests::{CSource, component};

use super::gpu_vendors::beyond;
use crate::row::Row;
use crate::run::Workload::App;
use crate::run::{Run, Setting};

const COLLECTED: Setting = |tool, host| {
    let tool = tool.env("INTEL_LIBITTNOTIFY64", component("itt").join("collector.so"));
    (tool.env("INTEL_LIBITTNOTIFY_LOG_DIR", "."), host)
};
const COUNTED: Setting = |tool, host| {
    let tool = tool.env("LD_LIBRARY_PATH", component("papi").join("lib"));
    (tool.env("PAPI_EVENTS", "perf::PAGE-FAULTS"), host)
};
const MEASURED: Setting =
    |tool, host| (tool.env("LD_LIBRARY_PATH", variorum().parent().unwrap()), host);

fn variorum() -> PathBuf {
    CSource::new("programs/variorum.c").library("libvariorum.so")
}

fn bare() -> CSource {
    CSource::new("bench/native/bare_vendors.c")
}

fn bare_with(name: &str, library: &str) -> CSource {
    let folder = component(name);
    let source = bare().flag(format!("-D{}", name.to_uppercase()));
    let source = source.flag(format!("-isystem{}", folder.join("include").display()));
    source.flag(folder.join(library).display().to_string())
}

fn bare_itt() -> CSource {
    bare_with("itt", "libittnotify.a")
}

fn bare_papi() -> CSource {
    bare_with("papi", "lib/libpapi.so")
}

pub fn rows() -> Vec<Row> {
    let under = |library, setting| Run::new(library, App).operations(200_000).setting(setting);
    let meter = |name, run, bare| beyond(name, run, bare).must(4.0).stretch(2.0);
    vec![
        beyond("vtune beyond its collector", under("vtune_connector", COLLECTED), bare_itt),
        beyond(
            "vtune-focused beyond its collector",
            under("vtune_focused_connector", COLLECTED),
            || bare_itt().flag("-DFOCUSED"),
        ),
        beyond("systemtap beyond empty hooks", Run::new("systemtap_connector", App), bare),
        meter("papi beyond PAPI_read", under("papi_connector", COUNTED), bare_papi),
        meter("papi beyond threaded PAPI_read", under("papi_connector", COUNTED), || {
            bare_papi().flag("-DIDLE_THREAD")
        }),
        meter("variorum beyond its stand-in", under("variorum_connector", MEASURED), || {
            bare().flag("-DVARIORUM").flag(variorum().display().to_string())
        }),
    ]
}
