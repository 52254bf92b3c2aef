//! Each way to install, from a git repository outside the checkout.

use std::path::Path;

use kp_tests::{Kokkos, Recorded};

use crate::installed::{assert_complete, assert_profiles, assert_profiles_python};
use crate::site::{Shell, Site};

const BUILD_DOWNSTREAM: &str = r#"
    cp -r "$CHECKOUT/tests/programs/downstream" .
    cmake -S downstream -B app -DKokkos_ROOT="$KOKKOS_PREFIX" -DKP_URL="$URL" -DCMAKE_PREFIX_PATH="$PREFIX"
    cmake --build app --parallel 2"#;

fn downstream_shell(site: &Site) -> Shell {
    site.shell().env("KOKKOS_PREFIX", Kokkos::V45Serial.prefix())
}

/// The tests of `tests/programs/downstream`, built in `app`.
fn assert_downstream_works(site: &Site) {
    let ctest =
        |name| site.shell().try_run(&format!("cd app; ctest -V --no-tests=error -R {name}"));
    for (name, part) in [
        ("linked", "- fill"),
        ("by_variable", "High water mark memory consumption"),
        ("words", "[a;b][][c d][NAME][${x}]"),
        ("profiled", "kernel_timer, space_time_stack"),
    ] {
        let output = ctest(name).assert_ok();
        assert!(output.stdout.contains(part), "{output}");
    }
    let failed = ctest("fails");
    assert!(!failed.status.success() && failed.stdout.contains("caught: "), "{failed}");

    let mut profiles = failed.files(".kprof");
    profiles.retain(|path| !path.starts_with(site.path("app/_deps")));
    assert_eq!(profiles.len(), 2, "{profiles:?}");
    for path in profiles {
        assert!(path.starts_with(site.path("app/kp-out/profiled")), "{path:?}");
        assert_eq!(Recorded::read(&path).stats("step[region]/fill[for]").calls, 1);
    }
}

fn assert_package_is_found(site: &Site, prefix: &Path) {
    downstream_shell(site).env("PREFIX", prefix).run(BUILD_DOWNSTREAM);
    assert_downstream_works(site);
}

fn assert_works(prefix: &Path, lib: &str) {
    assert_complete(prefix, lib);
    assert_profiles(prefix);
}

#[test]
fn cmake_installs_everything_in_the_usual_places() {
    let site = Site::with_source();
    site.build(
        site.shell(),
        r#"prefix="$PWD/my tools"; cd source
        cmake -B build -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib64
        cmake --build build
        cmake --install build
        test -z "$(git status --porcelain)""#,
    );
    assert_works(&site.path("my tools"), "lib64");
    let python =
        r#"env PYTHONPATH="$PREFIX/share/kokkos-tools/python:$PYTHONPATH" "$VENV/bin/python""#;
    assert_profiles_python(&site.path("my tools"), python);
}

#[test]
fn an_install_for_usr_works_in_the_distributions_own_folder() {
    let site = Site::with_source();
    let output = site.build(
        site.shell(),
        r#"cmake -S source -B source/build -DCMAKE_INSTALL_PREFIX=/usr >&2
        cmake --build source/build >&2
        DESTDIR=$PWD/root cmake --install source/build >&2
        sed -n 's/^CMAKE_INSTALL_LIBDIR:PATH=//p' source/build/CMakeCache.txt"#,
    );
    assert_works(&site.path("root/usr"), output.stdout.trim());
}

#[test]
fn the_tarball_runs_and_is_found_wherever_it_is_moved() {
    let site = Site::with_source();
    site.build(
        site.shell(),
        r#"cmake -S source -B source/build -DCMAKE_INSTALL_LIBDIR=lib
        cmake --build source/build --target package
        tar -xf source/build/kokkos-tools-*.tar.gz
        mkdir else; mv kokkos-tools-* else/where"#,
    );
    assert_works(&site.path("else/where"), "lib");
    assert_package_is_found(&site, &site.path("else/where"));
}

#[test]
fn a_project_that_fetches_the_source_links_it_and_tests_under_it() {
    let site = Site::with_source();
    let url = format!("file://{}", site.path("source").display());
    site.build(downstream_shell(&site).env("URL", url), BUILD_DOWNSTREAM);
    assert_downstream_works(&site);
}

#[test]
fn the_wheel_installs_the_same_files_and_removes_them() {
    let site = Site::with_source();
    site.build(site.shell(), "python3 -m venv venv; venv/bin/pip wheel ./source");
    site.run("venv/bin/pip install ./*-py3-none-linux_*.whl");
    assert_works(&site.path("venv"), "lib");
    assert_profiles_python(&site.path("venv"), r#""$PREFIX/bin/python""#);

    let left = site.run(
        "venv/bin/pip uninstall -q -y kokkos-tools-kp
        find venv ! -type d '(' -name '*kp*' -o -iname '*kokkos*' ')'",
    );
    assert_eq!(left.stdout, "");
}

#[test]
fn pip_installs_from_a_git_url() {
    let site = Site::with_source();
    site.build(
        site.shell(),
        r#"python3 -m venv venv; venv/bin/pip install "git+file://$PWD/source""#,
    );
    assert_works(&site.path("venv"), "lib");
    assert_profiles_python(&site.path("venv"), r#""$PREFIX/bin/python""#);
}
