//! A `.nsys-rep`, which only `nsys` can read.

use std::path::{Path, PathBuf, absolute};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use kp_profile::text::{decode, quoted};
use tempfile::TempDir;

use crate::Setup;

const EXPORT: [&str; 3] = ["export", "--type", "sqlite"];
/// Hidden, so that no later import finds one that an interrupted import left.
const FILE: &str = ".export.sqlite";

/// Dropping it removes the file.
pub struct Export {
    pub path: PathBuf,
    _folder: TempDir,
}

pub fn export(report: &Path, setup: &Setup) -> Result<Export> {
    let Some(nsys) = setup.nsys else {
        let [report, export] = [report.to_owned(), report.with_extension("sqlite")].map(|path| {
            let path = path.to_string_lossy();
            shlex::try_quote(&path).unwrap_or_default().into_owned()
        });
        bail!(
            "only nsys can read a report, and it is not on PATH; where it is, run `nsys {} --output \
             {export} {report}`, and import that file",
            EXPORT.join(" ")
        );
    };
    let folder = TempDir::new_in(setup.folder)?;
    let mut command = Command::new(absolute(nsys)?);
    command.args(EXPORT).args(["--output", FILE]).arg(absolute(report)?).current_dir(&folder);
    let output = command.output().with_context(|| format!("cannot run {}", nsys.display()))?;
    let path = folder.path().join(FILE);
    let said = decode(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    // A bar of progress comes first.
    let mut lines = said.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    ensure!(
        output.status.success() && path.is_file(),
        "nsys could not export it ({}): {}",
        output.status,
        quoted(lines.next_back().unwrap_or_default())
    );
    Ok(Export { path, _folder: folder })
}
