//! The Python module `kp`.

mod lifetime;
mod regions;
mod tables;

use kp_tests::{Exec, Kokkos, Program, Recorded, Tool, built_dir, project_dir};

const STACK: &str = "space_time_stack";

/// `code` finds `kp` imported, and can load the library of `tests/programs/solver.cpp` with `load()`.
fn driver_on(kokkos: Kokkos, tool: Tool, code: &str) -> Tool {
    let solver = Program::new("solver", kokkos).flag("-shared").flag("-fPIC").path();
    let head = format!("import ctypes, kp\ndef load(): return ctypes.CDLL({solver:?})\n");
    tool.keeping_profiles()
        .file("driver.py", head + code)
        .env("PYTHONPATH", project_dir().join("python"))
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env("PATH", format!("{}:{}", built_dir().display(), std::env::var("PATH").unwrap()))
}

fn driver(tool: Tool, code: &str) -> Tool {
    driver_on(Kokkos::V45Serial, tool, code)
}

fn python() -> Exec {
    Exec::python("pandas").arg("driver.py")
}

/// Without Kokkos's own fences.
#[track_caller]
fn assert_calls(recorded: &Recorded, expected: &[(&str, u64)]) {
    let mut calls = recorded.calls();
    calls.retain(|path, _| !path.ends_with("[fence]"));
    assert_eq!(calls, expected.iter().map(|&(path, calls)| (path.into(), calls)).collect());
}
