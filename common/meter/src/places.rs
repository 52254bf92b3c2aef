//! Where a vendor's library is, and where its own variables send files.

use std::path::{Path, PathBuf};

use kp_core::settings::Setting;
use kp_core::{Library, Run};

/// The library with `symbol` that is loaded, or else the first of `names` under `root` or on the
/// loader's path: a cluster's module may set only one. The error completes "X is off: ".
pub fn find_library(
    run: &Run,
    symbol: &str,
    names: &[&str],
    root: &Setting<PathBuf>,
) -> Result<Library, String> {
    let under_root = run.setting(root).map(|root| [root.join("lib"), root.join("lib64")]);
    let folders: Vec<_> = under_root.into_iter().flatten().chain([PathBuf::new()]).collect();
    Library::find(symbol, names, &folders).map_err(|fault| {
        format!("{fault}. Put its folder in LD_LIBRARY_PATH, or set {}", root.about.name)
    })
}

/// The stem, for [`Run::save`] or a stream, of a file in `folder`. If that cannot be made, the
/// file goes with the others.
pub fn stem_in(run: &Run, folder: &Path, stem: String) -> String {
    match std::fs::create_dir_all(folder).and_then(|()| std::path::absolute(folder)) {
        Ok(folder) => folder.join(stem).display().to_string(),
        Err(error) => {
            let (folder, instead) = (folder.display(), run.output_folder().display());
            run.advise(format!("cannot make {folder}: {error}. Its files go to {instead}."));
            stem
        }
    }
}
