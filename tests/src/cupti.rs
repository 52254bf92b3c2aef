//! The real CUPTI and CUDA driver, which load with no GPU, and the stand-in for the rest of CUPTI.

use std::path::PathBuf;

use crate::compile::CSource;
use crate::paths::component;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cupti {
    V12 = 12,
    V13 = 13,
}

impl Cupti {
    pub const ALL: [Self; 2] = [Self::V12, Self::V13];

    pub fn driver() -> PathBuf {
        component("cuda").join("driver/libcuda.so.1")
    }

    /// The folder that holds its `include` and `lib`.
    pub fn prefix(self) -> PathBuf {
        component("cuda").join((self as u32).to_string())
    }

    /// `libNAME.so` of this version.
    pub fn library(self, name: &str) -> PathBuf {
        self.prefix().join(format!("lib/lib{name}.so.{}", self as u32))
    }

    /// Compiles a program that includes `programs/cupti/stand_in.h`.
    pub fn program(self, source: &str) -> PathBuf {
        (CSource::new(source).flag("-rdynamic"))
            .flag(format!("-isystem{}/include", self.prefix().display()))
            .flag(format!("-DREAL_CUPTI={:?}", self.library("cupti")))
            .flag(format!("-DREAL_DRIVER={:?}", Self::driver()))
            .program()
    }
}
