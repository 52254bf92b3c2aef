//! Compiles C and Kokkos sources on demand, into a cache keyed by their content.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::exec::{Exec, Mpi};
use crate::paths::{cache_dir, component, tests_dir};
use crate::system;

const STRICT: [&str; 4] = ["-O2", "-Wall", "-Wextra", "-Werror"];

/// The text of a source and of the local headers that it includes.
fn contents(source: &Path) -> Vec<Vec<u8>> {
    let text = fs::read_to_string(source).unwrap_or_else(|e| panic!("{}: {e}", source.display()));
    let included =
        text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    let local = included.map(|name| source.with_file_name(name)).filter(|path| path.exists());
    local.flat_map(|path| contents(&path)).chain([text.clone().into_bytes()]).collect()
}

pub(crate) fn compile(compiler: &str, source: &Path, flags: &[String], file_name: &str) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (compiler, flags, contents(source)).hash(&mut hasher);
    let dir = cache_dir().join(format!("compiled/{:016x}", hasher.finish()));
    let product = dir.join(file_name);
    if product.exists() {
        return product;
    }
    fs::create_dir_all(&dir).unwrap();
    let guard = File::open(&dir).unwrap();
    system::lock(&guard);
    if !product.exists() {
        let partial = dir.join("partial");
        let mut words = compiler.split_whitespace();
        let mut command = Command::new(words.next().expect("a compiler"));
        command.args(words).arg(source).args(STRICT).args(flags).arg("-o").arg(&partial);
        let result = command.output().unwrap_or_else(|e| panic!("cannot run {compiler}: {e}"));
        assert!(
            result.status.success(),
            "{command:?}\n{}",
            String::from_utf8_lossy(&result.stderr)
        );
        fs::rename(partial, &product).unwrap();
    }
    product
}

/// A C file, compiled with `KP_TEST_CC` or else `cc`.
#[derive(Clone)]
pub struct CSource {
    path: PathBuf,
    flags: Vec<String>,
}

impl CSource {
    /// `path` is relative to `tests/`, or absolute.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: tests_dir().join(path), flags: Vec::new() }
    }

    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// A shared library with this file name, alone in its folder.
    pub fn library(self, file_name: &str) -> PathBuf {
        self.flag("-shared").flag("-fPIC").flag(format!("-Wl,-soname,{file_name}")).build(file_name)
    }

    pub fn program(self) -> PathBuf {
        let name = stem(&self.path);
        self.build(&name)
    }

    fn build(self, file_name: &str) -> PathBuf {
        let compiler = std::env::var("KP_TEST_CC").unwrap_or_else(|_| "cc".into());
        let this = self.flag("-pthread").flag("-ldl").flag("-lm");
        compile(&compiler, &this.path, &this.flags, file_name)
    }
}

impl Mpi {
    /// A shared library from a C file in `tests/`, linked with this MPI.
    pub fn library(self, source: &str, file_name: &str) -> PathBuf {
        let flags = ["-shared", "-fPIC"].map(String::from);
        compile(&self.program("mpicc"), &tests_dir().join(source), &flags, file_name)
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().expect("a file name").to_string_lossy().into()
}

/// The builds of Kokkos that a C++ program can use. Kokkos 5.1 is inside the Python applications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kokkos {
    V34,
    V45Serial,
    V45OpenMp,
}

impl Kokkos {
    pub const ALL: [Self; 3] = [Self::V34, Self::V45Serial, Self::V45OpenMp];

    /// The folder that holds its `include` and `lib`.
    pub fn prefix(self) -> PathBuf {
        match self {
            Self::V34 => component("kokkos-3.4"),
            Self::V45Serial => component("kokkos-4.5").join("serial"),
            Self::V45OpenMp => component("kokkos-4.5").join("openmp"),
        }
    }

    fn flags(self) -> Vec<String> {
        let prefix = self.prefix().display().to_string();
        let libraries = match self {
            Self::V34 => "-ltrilinos_kokkoscore",
            Self::V45Serial => "-lkokkoscontainers -lkokkoscore",
            Self::V45OpenMp => "-lkokkoscontainers -lkokkoscore -fopenmp",
        };
        let folders = [
            format!("-isystem{prefix}/include"),
            format!("-L{prefix}/lib"),
            format!("-Wl,-rpath,{prefix}/lib"),
        ];
        folders.into_iter().chain(libraries.split(' ').map(String::from)).collect()
    }
}

/// A real Kokkos program in C++.
#[derive(Clone)]
pub struct Program {
    source: PathBuf,
    kokkos: Kokkos,
    mpi: Option<Mpi>,
    flags: Vec<String>,
}

impl Program {
    /// `tests/programs/NAME.cpp`
    pub fn new(name: &str, kokkos: Kokkos) -> Self {
        Self::from_source(format!("programs/{name}.cpp"), kokkos)
    }

    /// `path` is relative to `tests/`, or absolute.
    pub fn from_source(path: impl AsRef<Path>, kokkos: Kokkos) -> Self {
        Self { source: tests_dir().join(path), kokkos, mpi: None, flags: Vec::new() }
    }

    /// Trilinos's conjugate gradients, on Kokkos 3.4 and Open MPI.
    pub fn belos() -> Self {
        component("trilinos");
        let libraries = "belostpetra belos tpetra tpetraclassic kokkoskernels teuchoskokkoscomm teuchoskokkoscompat \
                         teuchosnumerics teuchoscomm teuchosparameterlist teuchoscore";
        let program = Self::from_source("apps/belos.cpp", Kokkos::V34).mpi(Mpi::OpenMpi);
        let program = program.flag("-O0").flag("-isystem/usr/include/trilinos");
        libraries
            .split(' ')
            .fold(program, |program, name| program.flag(format!("-ltrilinos_{name}")))
    }

    /// Links it with this MPI and defines `WITH_MPI`. [`Mpi::launch`] starts the ranks.
    pub fn mpi(mut self, mpi: Mpi) -> Self {
        self.mpi = Some(mpi);
        self.flag("-DWITH_MPI").flag("-DOMPI_SKIP_MPICXX").flag("-DMPICH_SKIP_MPICXX")
    }

    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Compiles it if need be.
    pub fn path(&self) -> PathBuf {
        let compiler = self.mpi.map_or("g++".into(), |mpi| mpi.program("mpicxx"));
        let common = ["-std=c++17", "-pthread", "-ldl"].map(String::from);
        let flags = [&self.flags[..], &self.kokkos.flags(), &common].concat();
        compile(&compiler, &self.source, &flags, &stem(&self.source))
    }
}

impl From<&Program> for Exec {
    fn from(program: &Program) -> Self {
        let exec = Self::wrapped(program.path());
        if program.kokkos == Kokkos::V34 { exec.on_old_kokkos() } else { exec }
    }
}

impl From<Program> for Exec {
    fn from(program: Program) -> Self {
        (&program).into()
    }
}
