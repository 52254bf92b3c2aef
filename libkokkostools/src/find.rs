//! From the name in a program's input to a library.

use kp_core::Library;
use kp_core::kokkos::open_tool;
use kp_launch::tools::{self, Request};

/// `tool` is one of our tools in any spelling, one that ships its own library, or a file.
pub fn library(tool: &str) -> Result<Library, String> {
    match Request::of(tool) {
        Request::Ours(name) => open_tool(&tools::file_name(name)),
        Request::Packaged(_, files) => Library::open(files[0])
            .or_else(|why| files.iter().find_map(|file| Library::open(file).ok()).ok_or(why)),
        Request::File if tool.contains('/') || tool.contains(".so") => open_tool(tool),
        Request::File => {
            Err(format!("unknown tool; give a library's path, or one of: {}", tools::short_names()))
        }
    }
}
