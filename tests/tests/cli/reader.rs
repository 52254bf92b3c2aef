//! kokkos-tools' own files and programs.

use std::fs;

use kp_tests::{Exec, Script, Tool, sample};

use super::*;

fn read_dem(program: &str, flags: &[&str]) -> Option<Output> {
    let files = [sample("kokkos-tools/dem-0.dat")?, sample("kokkos-tools/dem-1.dat")?];
    Some(Tool::none().run(Exec::built(program).args(flags).args(files)))
}

fn sample_text(name: &str) -> String {
    fs::read_to_string(sample(&format!("kokkos-tools/{name}")).unwrap()).unwrap()
}

/// Checks that the texts differ only in the order of entries with equal figures. Each entry is a
/// line that starts with `lead` and holds the name, and `more` lines of figures.
#[track_caller]
fn assert_same_but_for_ties(
    ours: &str,
    theirs: &str,
    lead: &str,
    more: usize,
    time: fn(&str) -> &str,
) {
    let split = |text: &str| {
        let (mut entries, mut frame, mut lines) = (Vec::new(), Vec::new(), text.split('\n'));
        while let Some(line) = lines.next() {
            if line.starts_with(lead) {
                let figures = lines.by_ref().take(more).collect::<Vec<_>>().join("\n");
                frame.push(time(&figures).to_owned());
                entries.push((line.to_owned(), figures));
            } else {
                frame.push(line.to_owned());
            }
        }
        entries.sort();
        (entries, frame)
    };
    assert_eq!(split(ours).0.len(), 237);
    assert_eq!(split(ours), split(theirs));
}

#[test]
fn kp_reader_reproduces_the_sample() {
    let Some(output) = read_dem("kp_reader", &[]) else { return };
    let time: fn(&str) -> &str = |figures| figures.split_whitespace().nth(1).unwrap();
    assert_same_but_for_ties(&output.stdout, &sample_text("dem-kp_reader.txt"), "- ", 1, time);
    assert_eq!(output.stderr, "");
}

#[test]
fn kp_json_writer_reproduces_the_sample() {
    let Some(output) = read_dem("kp_json_writer", &[]) else { return };
    let (theirs, lead) = (sample_text("dem-kp_json_writer.json"), "      \"kernel-name\"");
    let time: fn(&str) -> &str = |figures| figures.lines().nth(1).unwrap();
    assert_same_but_for_ties(&output.stdout, &theirs, lead, 4, time);
}

#[test]
fn the_delimiter_and_the_fixed_width_are_as_in_kokkos_tools() {
    let folder = folder_of([flat_run(1, 0, &[("axpy", 3.0)])]);
    let read = |flags: &str| {
        Tool::none().dir(&folder).run(Exec::built("kp_reader").args(flags.split(' ')))
    };
    assert_has(
        &read("--delimiter , .").stdout,
        "- axpy\n (ParFor)  ,3.000000,10,0.300000,100.000000,75.000000\n",
    );
    let fixed = format!(
        "- {:>100}\n (ParFor)           3.00000           10         0.30000 100.000  75.000\n",
        "axpy"
    );
    assert_has(&read("--fixed-width 1 .").stdout, &fixed);
}

#[test]
fn each_of_the_sample_layouts_gives_its_figures() {
    let Some(samples) = sample("kokkos-tools") else { return };
    assert_has(&kp(&samples, "report dem-0.dat"), "(29687 calls)");
    assert_has(
        &kp(&samples, "report dem-0.dat dem-1.dat"),
        "84.1% in kernels (29687 calls a rank)",
    );
    assert_has(
        &kp(&samples, "report dem-kp_json_writer.json"),
        "1.61 s: 84.1% in kernels (59374 calls)",
    );

    // This file calls its regions scans, and claims 338% in kernels.
    let timer = kp(&samples, "report dem-timer.json --view flat");
    assert_has(&timer, "536 ms: 8");
    assert!(
        rows(&timer, "Regions").iter().any(|row| row.ends_with(" 200 164 us ArborX::BVH::BVH")),
        "{timer}"
    );

    let stack = kp(&samples, "report small-noname.json --view top-down");
    assert_has(rows(&stack, "Top-down")[0], "52.4 us 52.8% 1 ");
    assert_eq!(rows(&stack, "Top-down")[1], "6.09 us 6.1% 1 6.09 us for fill");
    assert_refused(&try_kp(&samples, "report dem-0.dat small-noname.json"), "cannot be added up");
}

#[test]
fn the_json_that_our_tools_write_reads_back() {
    let script = Script::new().region("step", |s| s.repeat(4, |s| s.spin_kernel("a \"b\"", 500)));
    for (tool, setting) in [
        ("kernel_timer", "KOKKOS_TOOLS_TIMER_JSON"),
        ("space_time_stack", "KOKKOS_PROFILE_EXPORT_JSON"),
    ] {
        let report = kp(Tool::new(tool).env(setting, "1").run(&script).dir(), "report .");
        assert_eq!(calls(&report, "a \"b\""), 4);
        assert!(rows(&report, "Regions")[0].ends_with(" step"), "{report}");
    }
}
