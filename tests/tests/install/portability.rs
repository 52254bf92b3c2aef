//! What the binaries give to a process, and what they need of the system.

use std::fs;
use std::path::{Path, PathBuf};

use kp_tests::{
    CSource, Exec, Script, Tool, built_dir, component, connectors, library, library_file,
};

use crate::installed::{PROGRAMS, assert_complete, assert_profiles, dynamic};
use crate::site::{Site, scratch};

const C_RUNTIME: [&str; 8] = [
    "libc.so.6",
    "libm.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libgcc_s.so.1",
    "ld-linux-x86-64.so.2",
    "ld-linux-aarch64.so.1",
];

fn symbols(binary: &Path, which: &str) -> Vec<String> {
    let listing = Tool::none().run(Exec::new("nm").args(["--dynamic", which]).arg(binary)).stdout;
    listing.lines().filter_map(|line| Some(line.split_whitespace().last()?.into())).collect()
}

fn binaries(bin: &Path, lib: &Path) -> Vec<PathBuf> {
    let libraries = connectors().into_iter().map(|name| lib.join(library_file(&name)));
    libraries.chain([lib.join("libkokkostools.so")]).chain(PROGRAMS.map(|n| bin.join(n))).collect()
}

fn assert_need_only_the_c_runtime(binaries: &[PathBuf]) {
    for binary in binaries {
        let needed = dynamic(binary, "NEEDED");
        let is_runtime = |name: &String| C_RUNTIME.contains(&name.as_str());
        assert!(!needed.is_empty() && needed.iter().all(is_runtime), "{binary:?}: {needed:?}");
    }
}

#[test]
fn a_connector_exports_only_its_hooks_and_our_own_functions() {
    for name in connectors() {
        let exports = symbols(&library(&name), "--defined-only");
        let (hooks, others): (Vec<_>, Vec<_>) =
            exports.iter().partition(|symbol| symbol.starts_with("kokkosp_"));
        assert!(hooks.iter().any(|hook| *hook == "kokkosp_init_library"), "{name}");
        let for_python = ["kp_driver_join", "kp_driver_leave", "kp_driver_pop", "kp_driver_push"];
        assert_eq!(others, [&for_python[..], &["kp_link_v1"]].concat(), "{name}");
    }
}

#[test]
fn libkokkostools_exports_only_its_c_interface() {
    let exports = symbols(&built_dir().join("libkokkostools.so"), "--defined-only");
    assert_eq!(exports, ["kokkostools_hook", "kokkostools_open"]);
}

#[test]
fn every_binary_needs_only_the_c_runtime() {
    assert_need_only_the_c_runtime(&binaries(&built_dir(), &built_dir()));
}

/// glibc 2.28's own loader and libraries, and nothing of this system's.
struct OldSystem {
    root: PathBuf,
    loader: PathBuf,
}

impl OldSystem {
    /// The loader goes beside `kp`, which takes it for itself when it looks for the libraries.
    fn new(prefix: &Path) -> OldSystem {
        let (root, loader) = (component("glibc-2.28"), prefix.join("bin/ld.so"));
        fs::copy(root.join("sysroot/lib64/ld-2.28.so"), &loader).unwrap();
        OldSystem { root, loader }
    }

    fn loader(&self) -> Exec {
        let path = format!("{0}/sysroot/lib64:{0}/gcc", self.root.display());
        Exec::new(&self.loader).args(["--inhibit-cache", "--library-path", &path])
    }

    fn play(&self, script: &Script) -> Exec {
        let root = self.root.join("sysroot").display().to_string();
        let host = CSource::new("host/host.c").flag(format!("--sysroot={root}"));
        let host = host.flag(format!("-B{root}/usr/lib64")).flag(format!("-L{root}/usr/lib64"));
        script.on_host(self.loader().arg(host.program()))
    }

    fn assert_resolves(&self, binary: &Path) {
        let tool = Tool::none().env("LD_TRACE_LOADED_OBJECTS", "1");
        let output =
            tool.env("LD_BIND_NOW", "1").env("LD_WARN", "1").run(self.loader().arg(binary));
        let mut found = output.stdout.lines().filter_map(|line| Some(line.split_once(" => ")?.1));
        let is_old = |path: &str| {
            [&self.root, &self.loader].iter().any(|old| path.starts_with(old.to_str().unwrap()))
        };
        assert!(output.stdout.contains("libc.so.6") && found.all(is_old), "{output}");
        assert_eq!(output.stderr, "", "{binary:?}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_tarball_and_the_wheel_built_on_a_sysroot_run_on_glibc_2_28() {
    let site = Site::new();
    let shell = site.shell().env("SYSROOT", component("glibc-2.28").join("sysroot"));
    // Optimizing would take minutes more.
    let shell = shell.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    shell.env("CARGO_TARGET_DIR", scratch("glibc-2.28")).run(
        r#"cmake -S "$CHECKOUT" -B build -DKokkosTools_SYSROOT="$SYSROOT" -DCMAKE_INSTALL_LIBDIR=lib
        cmake --build build --target package
        mkdir old; tar -xf build/kokkos-tools-*.tar.gz --strip-components=1 -C old; rm -r build
        python3 -m venv venv
        venv/bin/pip wheel "$CHECKOUT" --config-settings=cmake.define.KokkosTools_SYSROOT="$SYSROOT"
        venv/bin/pip install ./*.whl
        for file in old/bin/* old/lib/*.so; do cmp "$file" "venv/${file#old/}"; done"#,
    );
    let prefix = site.path("old");
    assert_complete(&prefix, "lib");
    assert_profiles(&prefix);

    let old = OldSystem::new(&prefix);
    let binaries = binaries(&prefix.join("bin"), &prefix.join("lib"));
    assert_need_only_the_c_runtime(&binaries);
    binaries.iter().for_each(|binary| old.assert_resolves(binary));

    let script = Script::new()
        .thread(|s| s.kernel("other thread"))
        .region("step", |s| s.repeat(3, |s| s.spin_kernel("axpy", 100)));
    for name in connectors() {
        let path = prefix.join("lib").join(library_file(&name));
        let output = Tool::new(path.to_str().unwrap()).run(old.play(&script));
        assert!(output.stderr.contains("KokkosP: "), "{output}");
        assert!(!output.stderr.contains("internal error"), "{output}");
    }

    let kp = || old.loader().arg(prefix.join("bin/kp"));
    let run = kp().args(["run", "--tool", "timer,stack", "--output", "out", "--"]);
    let output = Tool::none().run(run.then(old.play(&script)));
    for tool in ["kernel_timer", "space_time_stack"] {
        let calls = [("step[region]", 1), ("step[region]/axpy[for]", 3), ("other thread[for]", 1)];
        output.recorded(tool).assert_calls(&calls);
    }
    let report = Tool::none().run(kp().arg("report").arg(output.dir().join("out")));
    assert!(report.stdout.contains("axpy"), "{report}");
}
