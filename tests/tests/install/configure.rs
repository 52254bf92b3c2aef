//! CMake's options, and what it says when it cannot build.

use std::fs;

use kp_tests::Output;

use crate::site::{Site, write_script};

fn configure(site: &Site, options: &str) -> Output {
    site.shell().try_run(&format!(r#"cmake -S "$CHECKOUT" -B build {options}"#))
}

#[track_caller]
fn assert_refused(output: &Output, parts: &[&str]) {
    // CMake wraps the lines of a message.
    let said = output.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(!output.status.success() && parts.iter().all(|part| said.contains(part)), "{output}");
}

#[test]
fn the_options_of_kokkos_tools_are_accepted_without_a_warning() {
    let names = ["SINGLE", "PAPI", "MPI", "CALIPER", "APEX", "EXAMPLES", "TESTS"];
    for value in ["ON", "OFF"] {
        let site = Site::new();
        let options = names.map(|name| format!("-DKokkosTools_ENABLE_{name}={value}")).join(" ");
        let options = format!("{options} -DKokkosTools_REUSE_KOKKOS_COMPILER={value}");
        let output = configure(&site, &options).assert_ok();
        assert_eq!(output.stderr, "");
        assert_eq!(output.stdout.contains("KP_MPI=1"), value == "ON", "{output}");
        let macros = output.text("kp_config.hpp");
        for defined in ["#define USE_MPI 1", "#define KOKKOSTOOLS_HAS_CALIPER"] {
            assert_eq!(macros.contains(defined), value == "ON", "{macros}");
        }
    }
}

#[test]
fn only_the_chosen_connectors_are_built() {
    let site = Site::new();
    configure(&site, "-DKokkosTools_CONNECTORS='Kernel-Timer, memory_usage'").assert_ok();
    let plan = site.run("make -C build --dry-run KokkosTools_build").stdout;
    let mut packages: Vec<_> =
        plan.split_whitespace().filter_map(|word| word.strip_prefix("--package=")).collect();
    packages.sort_unstable();
    let always = ["kokkostools", "kp-cli", "kp-device-times", "kp-host-samples", "kp-hwm"];
    assert_eq!(
        packages,
        [&always[..], &["kp-kernel-timer", "kp-memory-usage", "kp-mpi-times"]].concat()
    );

    let output = configure(&site, "-DKokkosTools_CONNECTORS=clock");
    assert_refused(&output, &["\"clock\"", "kernel_timer"]);
}

#[test]
fn a_missing_cargo_is_named_with_a_way_to_get_it() {
    let output = configure(
        &Site::new(),
        r#"-DCMAKE_C_COMPILER="$(command -v cc)" -DCMAKE_MAKE_PROGRAM="$(command -v make)" \
        -DCMAKE_FIND_ROOT_PATH="$PWD/nothing" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=ONLY"#,
    );
    assert_refused(&output, &["cargo, which was not found", "Install Rust 1."]);
}

#[test]
fn an_old_or_broken_cargo_is_refused_and_not_remembered() {
    let site = Site::new();
    for (script, parts) in [
        ("echo 'cargo 1.65.0'", ["needs Rust 1.", "is version 1.65.0"]),
        ("echo 'no default toolchain' >&2; exit 1", ["does not run", "no default toolchain"]),
    ] {
        write_script(&site.path("cargo"), &format!("#!/bin/sh\n{script}\n"));
        assert_refused(&configure(&site, r#"-DKokkosTools_CARGO="$PWD/cargo""#), &parts);
    }
    configure(&site, "").assert_ok();
}

#[test]
fn a_folder_that_is_no_sysroot_is_refused() {
    let output = configure(&Site::new(), r#"-DKokkosTools_SYSROOT="$PWD""#);
    assert_refused(&output, &["KokkosTools_SYSROOT", "crt1.o"]);
}

#[test]
fn a_library_folder_that_kp_would_not_search_gets_a_warning() {
    let output = configure(&Site::new(), "-DCMAKE_INSTALL_LIBDIR=plugins").assert_ok();
    assert!(output.stderr.contains("kp will not find the tools"), "{output}");
}

#[test]
fn a_build_in_the_source_folder_is_refused_and_the_makefile_kept() {
    let site = Site::with_source();
    let makefile = || fs::read(site.path("source/Makefile")).unwrap();
    let before = makefile();
    assert_refused(&site.shell().try_run("cd source; cmake ."), &["cmake -B build"]);
    assert!(makefile() == before);
}
