//! The real consumers of the vendor connectors: Nsight Systems for NVTX, and AMD's ROCTX library.

use std::path::PathBuf;
use std::process::Command;

use crate::{CSource, Exec, Output, Tool, component};

pub struct Nsys;

/// A row of Nsight Systems' table of NVTX events.
#[derive(Clone, Debug)]
pub struct NvtxEvent {
    pub kind: NvtxKind,
    pub text: String,
    /// Empty for the global domain.
    pub domain: String,
    pub thread: u64,
    pub start: u64,
    pub end: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NvtxKind {
    Mark,
    PushPop,
    StartEnd,
    Domain,
}

impl Nsys {
    /// The folder of `nsys`.
    pub fn folder() -> PathBuf {
        component("nsight").join("host/target-linux-x64")
    }

    /// The folder of NVIDIA's `nvtx3/`.
    pub fn headers() -> PathBuf {
        Self::folder().join("nvtx/include")
    }

    /// Records NVTX and nothing else. A further argument is an option of `nsys profile`.
    pub fn profile() -> Exec {
        let options = "profile --trace=nvtx --sample=none --cpuctxsw=none --output=recorded";
        Exec::new(Self::folder().join("nsys")).args(options.split(' '))
    }

    /// Runs a program under `nsys`, and gives its events in the order of their starts.
    #[track_caller]
    pub fn record(tool: &Tool, program: impl Into<Exec>) -> (Vec<NvtxEvent>, Output) {
        const QUERY: &str = "select eventType, text, globalTid, start, end, (select text from NVTX_EVENTS d \
             where d.eventType = 75 and d.domainId = e.domainId) as domain from NVTX_EVENTS e order by start";
        let output = tool.run(Self::profile().arg("--export=sqlite").then(program));
        let mut sqlite = Command::new(Self::folder().join("sqlite3"));
        let answer = sqlite.arg("-json").arg(output.file(".sqlite")).arg(QUERY).output().unwrap();
        let rows: Vec<serde_json::Value> =
            serde_json::from_str(&String::from_utf8_lossy(&answer.stdout))
                .unwrap_or_else(|e| panic!("nsys recorded no NVTX: {e}\n{answer:?}\n{output}"));
        let event = |row: &serde_json::Value| NvtxEvent {
            kind: match row["eventType"].as_u64() {
                Some(34) => NvtxKind::Mark,
                Some(59) => NvtxKind::PushPop,
                Some(60) => NvtxKind::StartEnd,
                Some(75) => NvtxKind::Domain,
                _ => panic!("an unexpected NVTX event: {row}"),
            },
            text: row["text"].as_str().unwrap_or_default().into(),
            domain: row["domain"].as_str().unwrap_or_default().into(),
            thread: row["globalTid"].as_u64().unwrap(),
            start: row["start"].as_u64().unwrap(),
            end: row["end"].as_u64(),
        };
        (rows.iter().map(event).collect(), output)
    }
}

pub struct Roctx;

impl Roctx {
    /// The folder of `libroctx64.so.4`.
    pub fn folder() -> PathBuf {
        component("roctx").join("lib")
    }

    /// A C file that links the library.
    pub fn linked(source: &str) -> CSource {
        let folder = Self::folder().display().to_string();
        let source = CSource::new(source).flag(format!("{folder}/libroctx64.so.4"));
        source.flag(format!("-Wl,-rpath,{folder}"))
    }

    /// A library to preload, which listens to ROCTX as AMD's tracer does: `programs/roctx_tracer.c`.
    pub fn tracer() -> CSource {
        Self::linked("programs/roctx_tracer.c")
    }
}
