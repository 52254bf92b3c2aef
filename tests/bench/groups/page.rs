//! The HTML page in Chromium: from the start of loading until a search and a zoom have been painted.

use std::cell::RefCell;
use std::collections::HashMap;

use kp_profile::{Kind, NodeId};
use kp_tests::{Browser, Exec, MadeUp, Output, Tool};
use tempfile::TempDir;

use crate::Options;
use crate::probe::{Build, Failure, finish};
use crate::row::Row;

const NODES: u64 = 20_000;

/// Four ranks of 20 stages with 10 steps each, and every node with a name of its own.
fn write_page(options: &Options) -> Result<Output, Failure> {
    let folder = TempDir::new().expect("a folder for the profiles");
    let kernels = options.scaled(NODES).div_ceil(200);
    for rank in 0..4 {
        let mut run = MadeUp::rank(rank, 250.0);
        for stage in 0..20 {
            let outer = run.add(NodeId::ROOT, Kind::Region, &format!("stage {stage}"), 10, 12.0);
            for step in 0..10 {
                let inner = run.add(outer, Kind::Region, &format!("step {stage}.{step}"), 10, 1.1);
                for kernel in 0..kernels {
                    let name = format!("Solver::Stage<{stage}, {step}>::update_{kernel}");
                    let seconds = 1.0 / (kernel + 5 + u64::from(rank)) as f64 / 4.0;
                    run.add(inner, Kind::For, &name, 100, seconds);
                }
            }
        }
        run.write(folder.path());
    }
    let kp = Exec::new(Build::Ours.find("kp", options)?);
    finish(Tool::none(), kp.args(["report", "--html", "page.html"]).arg(folder.path()), options)
}

pub fn rows() -> Vec<Row> {
    let pages = RefCell::new(HashMap::new());
    let usable = move |options: &Options| {
        let mut pages = pages.borrow_mut();
        let page = pages.entry(options.build.clone()).or_insert_with(|| write_page(options));
        let page = page.as_ref().map_err(Failure::clone)?;
        let steps: [&[&str]; 4] =
            [&["click", ".flame .region"], &["press", "/"], &["type", "7"], &["seconds"]];
        let seconds = Browser::Chromium.browse(&page.file("page.html"), &steps)[0].as_f64();
        seconds.ok_or_else(|| Failure::Broke("the browser gave no time".into()))
    };
    vec![Row::new("html page", "s", usable).must(1.0)]
}
