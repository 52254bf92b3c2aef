//! Uses an HTML page in headless browsers. `tests/page/drive.cjs` lists the steps.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::{Exec, Tool, component, tests_dir};

#[derive(Clone, Copy, Debug)]
pub enum Browser {
    Chromium,
    Firefox,
}

/// As [`Browser::browse`], in both browsers. They must see the same.
#[track_caller]
pub fn browse(page: &Path, steps: &[&[&str]]) -> Vec<Value> {
    let seen = Browser::Chromium.browse(page, steps);
    assert_eq!(seen, Browser::Firefox.browse(page, steps), "in Chromium, and in Firefox");
    seen
}

impl Browser {
    /// Each step is its name and its arguments. Returns what those that observe saw, in order.
    pub fn browse(self, page: &Path, steps: &[&[&str]]) -> Vec<Value> {
        let (name, program) = match self {
            Browser::Chromium => ("chrome", find("KP_TEST_CHROMIUM", "chromium")),
            Browser::Firefox => ("firefox", find("KP_TEST_FIREFOX", "firefox-esr")),
        };
        let modules = component("puppeteer").join("node_modules");
        let driver = Exec::new("node").arg(tests_dir().join("page/drive.cjs"));
        let steps = serde_json::to_string(steps).expect("steps as JSON");
        let tool = Tool::none().env("NODE_PATH", modules).timeout(Duration::from_secs(300));
        let output = tool.run(driver.arg(name).arg(program).arg(page).arg(steps));
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("no JSON from {output}"))
    }
}

fn find(variable: &str, usual: &str) -> PathBuf {
    let name = env::var_os(variable).unwrap_or(usual.into());
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&folders).map(|folder| folder.join(&name));
    let found = candidates.find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{usual} is not on PATH; install it, or set {variable}"))
}
