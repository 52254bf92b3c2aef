//! Kokkos with SYCL, on Intel's OpenCL device for processors.

use std::path::PathBuf;

use crate::compile::compile;
use crate::paths::{component, tests_dir};
use crate::{Exec, Tool};

/// `tests/programs/NAME.cpp`, compiled.
pub struct Sycl(PathBuf);

impl Sycl {
    pub fn new(name: &str) -> Sycl {
        let compiler = component("kokkos-sycl").join("compile");
        let source = tests_dir().join(format!("programs/{name}.cpp"));
        Sycl(compile(&compiler.to_string_lossy(), &source, &[], name))
    }

    /// Adds the variables that lead the program to its device.
    pub fn around(&self, tool: Tool) -> Tool {
        let settings = std::fs::read_to_string(component("kokkos-sycl").join("env")).unwrap();
        let settings = settings.lines().filter_map(|line| line.split_once('='));
        settings.fold(tool, |tool, (name, value)| tool.env(name, value))
    }
}

impl From<&Sycl> for Exec {
    fn from(program: &Sycl) -> Exec {
        Exec::new(&program.0)
    }
}
