//! What must hold of any install.

use std::fs;
use std::path::Path;

use kp_tests::{Exec, Kokkos, Program, Tool, component, connectors, library_file};

use crate::site::Shell;

pub const PROGRAMS: [&str; 3] = ["kp", "kp_reader", "kp_json_writer"];

/// The values of one kind of entry in a binary's dynamic section.
pub fn dynamic(binary: &Path, kind: &str) -> Vec<String> {
    let readelf = Exec::new("readelf").args(["--dynamic", "--wide"]).arg(binary);
    let listing = Tool::none().env("LC_ALL", "C").run(readelf).stdout;
    let entries = listing.lines().filter(|line| line.contains(&format!("({kind})")));
    entries.map(|line| line.split(['[', ']']).nth(1).unwrap().into()).collect()
}

pub fn assert_complete(prefix: &Path, lib: &str) {
    let (bin, lib) = (prefix.join("bin"), prefix.join(lib));
    let read = |path: &Path| fs::read(path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
    let mut binaries = Vec::from(PROGRAMS.map(|name| bin.join(name)));
    binaries.push(lib.join("libkokkostools.so"));
    for name in connectors() {
        let library = lib.join(library_file(&name));
        assert!(read(&library) == read(&lib.join(format!("kp_{name}.so"))), "kp_{name}.so");
        binaries.push(library);
    }
    for (alias, name) in [
        ("libkp_nvtx_focused_connector.so", "nvtx_focused"),
        ("kp_nvtx_focused_connector.so", "nvtx_focused"),
        ("kp_nvprof_connector.so", "nvtx_connector"),
        ("libkp_kernel_timer_json.so", "kernel_timer"),
        ("libperfetto-connector.so", "perfetto_connector"),
    ] {
        assert!(read(&lib.join(alias)) == read(&lib.join(library_file(name))), "{alias}");
    }
    for binary in binaries {
        let search_paths = [dynamic(&binary, "RPATH"), dynamic(&binary, "RUNPATH")].concat();
        assert!(search_paths.is_empty(), "{}: {search_paths:?}", binary.display());
    }
    for (file, part) in [
        ("include/kp_all.hpp", "get_event_set"),
        ("include/kp_config.hpp", "#define KOKKOSTOOLS_HAS_NVTX"),
        ("share/man/man1/kp.1", ".TH kp 1"),
        ("share/bash-completion/completions/kp", "complete -F"),
        ("share/zsh/site-functions/_kp", "#compdef kp"),
        ("share/fish/vendor_completions.d/kp.fish", "complete -c kp"),
    ] {
        assert!(String::from_utf8_lossy(&read(&prefix.join(file))).contains(part), "{file}");
    }
    assert!(lib.join("cmake/KokkosTools/KokkosToolsConfig.cmake").is_file());
}

/// Profiles a real Kokkos program, with only this install and the system on any search path.
pub fn assert_profiles(prefix: &Path) {
    let path = format!("{}/bin:/usr/bin:/bin", prefix.display());
    let shell = Shell(Tool::none().env_remove("LD_LIBRARY_PATH"))
        .env("PATH", path)
        .env("APP", Program::new("basic", Kokkos::V45Serial).path());

    let output = shell.run(r#"kp run -- "$APP""#);
    assert!(output.stdout.contains("axpy"), "{output}");
    let recorded = output.recorded("space_time_stack");
    assert_eq!(recorded.stats("step[region]/axpy[for]").calls, 3);

    let output = shell.run(
        r#"eval "$(kp env timer,nvtx)"; echo "$KOKKOS_TOOLS_LIBS"; "$APP" >/dev/null; kp_reader ./*.dat"#,
    );
    let list = output.stdout.lines().next().unwrap();
    let prefix = prefix.canonicalize().unwrap();
    assert!(list.split(';').all(|entry| Path::new(entry).starts_with(&prefix)), "{output}");
    assert!(output.stderr.contains("NVTX is off: no profiler is listening"), "{output}");
    assert!(output.stdout.contains("- axpy"), "{output}");
}

/// Profiles a Python program with regions and reads the result. `python` is a line of the shell.
pub fn assert_profiles_python(prefix: &Path, python: &str) {
    const DRIVER: &str = "
import ctypes, kp, sys
with kp.region('load'):
    solver = ctypes.CDLL(sys.argv[1])
    solver.start()
kp.region('solve')(solver.step)()
solver.finish()
";
    const READER: &str =
        "import kp; print(*sorted(kp.read('out', 'tree').query('kind != \"fence\"')['path']))";
    let venv = component("pandas").with_file_name("venv");
    let solver = Program::new("solver", Kokkos::V45Serial).flag("-shared").flag("-fPIC").path();
    let tool = Tool::none().file("driver.py", DRIVER).file("reader.py", READER);
    let shell =
        Shell(tool).env("PATH", "/usr/bin:/bin").env("PREFIX", prefix).env("SOLVER", solver);
    let output = shell.env("VENV", venv).run(&format!(
        r#"export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$(echo "$VENV"/lib/python3*/site-packages)
        "$PREFIX/bin/kp" run -o out -- {python} driver.py "$SOLVER" >&2
        {python} reader.py"#
    ));
    assert_eq!(output.stdout, "load solve solve/axpy\n", "{output}");
}
