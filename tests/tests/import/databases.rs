//! The databases of both profilers: what only they hold, their processes, and damage.

use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;

use super::*;

fn small() -> GpuTrace {
    let mut trace = GpuTrace::new(7);
    trace.push("step").kernel("axpy", 100).copy(64, 10).pop();
    trace
}

fn import_edited(format: Format, trace: &GpuTrace, sql: &str) -> Output {
    let folder = folder(&[]);
    let path = format.write(&[trace], folder.path());
    Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    try_import(&[&path])
}

#[test]
fn copies_keep_their_bytes_and_a_kernel_that_copies_on_another_stream_is_one_call() {
    let mut trace = GpuTrace::new(7);
    trace.copy(1, 1).push("io").copy(2_000, 20).copy(3_000, 30).pop();
    trace.push("big").stream = 9;
    trace.copy(512, 4).stream = 1;
    trace.launch(GpuTrace::LAUNCHER, 800).pop();
    for format in Format::DATABASES {
        let output = format.import(&[&trace]);
        let profile = profile(&output, ".kprof");
        let expected = [
            ("memcpy (Host->Device) [copy]", 1, 1),
            ("io [region]", 1, 50),
            ("io/memcpy (Host->Device) [copy]", 2, 50),
            ("big [for]", 1, 804),
            ("big/memcpy (Host->Device) [copy]", 1, 4),
        ];
        assert_times(&profile, &expected);
        let bytes: Vec<_> = profile.tree.iter().map(|(_, node)| node.stats.bytes).collect();
        assert_eq!(bytes, [1, 0, 5_000, 0, 512]);
        assert!(output.stdout.contains("Copies: 4\n") && output.stderr.is_empty(), "{output}");
    }
}

#[test]
fn the_processes_of_one_file_or_of_several_become_ranks() {
    let (mut left, mut right) = (GpuTrace::new(9), GpuTrace::new(10));
    let (left, right) = (&*left.kernel("left", 1_000), &*right.kernel("right", 2_000));
    for format in Format::DATABASES {
        let apart = folder(&[]);
        [left, right].iter().for_each(|trace| _ = format.write(&[trace], apart.path()));
        for output in [format.import(&[right, left]), import_folder(&apart)] {
            let read = |file| kprof::read(&fs::read(file).unwrap()).unwrap();
            let mut ranks: Vec<Profile> = output.files(".kprof").into_iter().map(read).collect();
            ranks.sort_by_key(|rank| rank.process.rank);
            let place =
                |Profile { process, .. }: &Profile| (process.pid, process.rank, process.ranks);
            let places: Vec<_> = ranks.iter().map(place).collect();
            assert_eq!(places, [(9, Some(0), Some(2)), (10, Some(1), Some(2))], "{format:?}");
            assert_times(&ranks[0], &[("left [for]", 1, 1_000)]);
            assert_times(&ranks[1], &[("right [for]", 1, 2_000)]);
            let report = Tool::none().run(Exec::kp(["report"]).arg(output.dir()));
            assert!(report.stdout.contains("on 2 ranks"), "{report}");
        }
    }
}

#[test]
fn a_merged_database_may_have_many_processes() {
    let rank = |pid: u32| {
        let mut trace = GpuTrace::new(pid);
        (0..20).for_each(|_| _ = trace.kernel("a", pid.into()));
        trace
    };
    let ranks: Vec<_> = (1..=100).map(rank).collect();
    let output = Format::Rocpd.import(&ranks.iter().collect::<Vec<_>>());
    assert!(output.stdout.starts_with("Processes: 100\nDispatches: 2000 (0 not"), "{output}");
    assert_times(&profile(&output, "-37.kprof"), &[("a [for]", 20, 740)]);
}

#[test]
fn recordings_of_different_times_are_not_added_up_and_a_copy_of_one_counts_once() {
    let mut later = GpuTrace::new(8);
    later.now += 1_000_000_000;
    later.kernel("a", 1);
    for format in Format::DATABASES {
        let folder = folder(&[]);
        let first = format.write(&[&small()], folder.path());
        fs::copy(&first, folder.path().join("again.sqlite")).unwrap();
        assert!(import_folder(&folder).stdout.starts_with("Processes: 1\nDispatches: 1 "));

        let second = format.write(&[&later], folder.path());
        if format == Format::Nsight {
            let sql = "UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = utcEpochNs + 1000000";
            Connection::open(second).unwrap().execute_batch(sql).unwrap();
        }
        assert!(import_folder(&folder).stderr.contains("2 runs"), "{format:?}");
    }
}

#[test]
fn a_run_in_both_of_rocprofv3s_forms_counts_once() {
    let folder = folder(&[]);
    let [csv, database] = [Format::Csv, Format::Rocpd].map(|f| f.write(&[&small()], folder.path()));
    assert_eq!(import_folder(&folder).file_names(), ["node-7.kernels.csv", "node-7.kprof"]);
    assert_refused(&try_import(&[&csv, &database]), &["7_results.db", "one or the other"]);
    let nsight = Format::Nsight.write(&[&small()], folder.path());
    assert_refused(&try_import(&[&database, &nsight]), &["import them separately"]);
}

#[test]
fn names_stay_text() {
    let labels =
        ["'); DROP TABLE x;--", "=1+1", "<b>\"é\"\\", "a\nb\x1b[31m", "roctx", "12", " a "];
    let mut trace = GpuTrace::new(7);
    labels.iter().for_each(|label| _ = trace.kernel(label, 10));
    trace.kernel("", 1).launch("../\x1b[2J", 1);
    for format in Format::DATABASES {
        let output = format.import(&[&trace]);
        let names = profile(&output, ".kprof").names;
        let expected = [&["(not from Kokkos)", "../\x1b[2J"][..], &labels, &["(unlabelled)"]];
        assert_eq!(names.iter().collect::<Vec<_>>(), expected.concat(), "{format:?}");
        let report = Tool::none().run(Exec::kp(["report", "--view", "flat"]).arg(output.dir()));
        assert!(report.stdout.contains("a\\nb\\u{1b}[31m"), "{report}");
        assert!(!report.stdout.contains('\x1b'));
    }
    for (format, sql) in [
        (Format::Nsight, "UPDATE NVTX_EVENTS SET text = CAST(x'636166e9' AS TEXT)"),
        (Format::Rocpd, r#"UPDATE rocpd_event_7 SET extdata = '{"message":"caf' || x'e9' || '"}'"#),
    ] {
        let output = import_edited(format, GpuTrace::new(7).kernel("a", 1), sql).assert_ok();
        assert_times(&profile(&output, ".kprof"), &[("caf\\xe9 [for]", 1, 1)]);
    }
}

#[test]
fn the_input_is_only_read_whatever_its_name_and_its_journal_mode() {
    for format in Format::DATABASES {
        let folder = folder(&[]);
        let path = folder.path().join("a b?mode=rw#%41");
        fs::rename(format.write(&[&small()], folder.path()), &path).unwrap();
        Connection::open(&path).unwrap().execute_batch("PRAGMA journal_mode = WAL").unwrap();
        fs::set_permissions(&path, PermissionsExt::from_mode(0o444)).unwrap();
        let written = |path: &Path| path.metadata().unwrap().modified().unwrap();
        let state = || (fs::read(&path).unwrap(), written(&path), written(folder.path()));
        let before = state();
        assert_eq!(times(&profile(&try_import(&[&path]).assert_ok(), ".kprof")).len(), 3);
        assert!(state() == before, "{format:?}");
    }
}

#[test]
fn a_database_that_is_still_being_written_is_refused() {
    let folder = folder(&[]);
    let path = Format::Rocpd.write(&[&small()], folder.path());
    let writer = Connection::open(&path).unwrap();
    writer.execute_batch("PRAGMA journal_mode = WAL; DELETE FROM rocpd_region_7").unwrap();
    assert_refused(&try_import(&[&path]), &["7_results.db: it is still being written"]);
}

#[test]
fn a_damaged_file_gets_one_message() {
    type Damage = fn(&mut Vec<u8>);
    let cases: [(Damage, &str); 5] = [
        (Vec::clear, "the file is empty"),
        (|bytes| *bytes = b"name,age\n".repeat(100), "not an SQLite database"),
        (|bytes| bytes.truncate(bytes.len() / 2), "cut short"),
        (|bytes| bytes.truncate(bytes.len() - 10), "cut short"),
        (|bytes| bytes[8192..].fill(0xff), "damaged"),
    ];
    for (format, (damage, cause)) in
        Format::DATABASES.into_iter().flat_map(|f| cases.map(|c| (f, c)))
    {
        let folder = folder(&[]);
        let path = format.write(&[&small()], folder.path());
        let mut bytes = fs::read(&path).unwrap();
        damage(&mut bytes);
        fs::write(&path, bytes).unwrap();
        assert_refused(&try_import(&[&path]), &[path.to_str().unwrap(), cause]);
    }
}

#[test]
fn a_foreign_database_or_a_wrong_row_gets_one_message() {
    let kernels = |change: &str| format!("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET {change}");
    let endless = "DROP VIEW rocpd_pmc_event; CREATE VIEW rocpd_pmc_event AS \
                   WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n WHERE i = 0";
    let nsight = [
        ("DROP TABLE StringIds".into(), "neither an export of Nsight Systems nor a rocpd"),
        (
            "ALTER TABLE NVTX_EVENTS DROP COLUMN globalTid".into(),
            "NVTX_EVENTS has no column globalTid",
        ),
        (kernels("start = 'soon'"), "KERNEL, row 1: start is \"soon\", not a whole number"),
        (kernels("end = NULL"), "end is empty"),
        (kernels("end = 5"), "it ends at 5, before its start"),
        (kernels("demangledName = 99"), "number 99, is not in StringIds"),
        ("UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET bytes = -1".into(), "bytes is -1, not a size"),
        ("UPDATE StringIds SET value = hex(zeroblob(9000000))".into(), "limit of 16 MiB"),
    ];
    let rocpd = [
        ("DROP VIEW kernels".into(), "lacks the view kernels"),
        ("DROP TABLE rocpd_event_7".into(), "no such table"),
        ("UPDATE rocpd_event_7 SET extdata = '{'".into(), "extdata is \"{\", not JSON"),
        ("DELETE FROM rocpd_event_7".into(), "no range and no GPU work"),
        ("DELETE FROM rocpd_info_process_7".into(), "it has no process"),
        ("INSERT INTO rocpd_info_process_7 (pid) VALUES (8)".into(), "a second process"),
        (endless.into(), "limit of 50 steps"),
    ];
    for (format, cases) in [(Format::Nsight, &nsight[..]), (Format::Rocpd, &rocpd)] {
        for (sql, cause) in cases {
            assert_refused(&import_edited(format, &small(), sql), &[cause]);
        }
    }
}

#[test]
fn the_counters_of_a_rocpd_database_are_said_to_be_left_out() {
    let sql = "INSERT INTO rocpd_pmc_event_7 (event_id, value) VALUES (1, 2.5)";
    let output = import_edited(Format::Rocpd, &small(), sql).assert_ok();
    assert!(output.stderr.contains("--output-format csv"), "{output}");
}

#[test]
fn ranges_that_began_before_the_recording_or_never_ended_keep_their_kernels() {
    let (mut trace, folder) = (GpuTrace::new(7), folder(&[]));
    let zero = trace.push("early").push("open").now + 50;
    trace.kernel("a", 1).push("killed").launch(GpuTrace::LAUNCHER, 2);
    let path = folder.path().join("r.sqlite");
    GpuTrace::write_nsight(&[&trace], zero, &path);
    let expected = [
        ("early [region]", 1, 3),
        ("early/open [region]", 1, 3),
        ("early/open/a [for]", 1, 1),
        ("early/open/killed [for]", 1, 2),
    ];
    assert_times(&profile(&import_folder(&folder), ".kprof"), &expected);
}

#[test]
fn a_graph_and_its_kernels_belong_to_the_region_that_launched_it() {
    let mut trace = GpuTrace::new(7);
    trace.push("replay").launch(GpuTrace::LAUNCHER, 70).pop();
    let whole = "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME TO CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
    let by_node = "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET graphNodeId = 4";
    for (sql, name) in [(whole, "(CUDA graph)"), (by_node, GpuTrace::LAUNCHER)] {
        let output = import_edited(Format::Nsight, &trace, sql).assert_ok();
        let expected = [("replay [region]", 1, 70), (&format!("replay/{name} [for]"), 1, 70)];
        assert_times(&profile(&output, ".kprof"), &expected);
    }
}

#[test]
fn a_page_migration_is_no_lost_launch() {
    let sql = "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET copyKind = 11, correlationId = NULL";
    let output = import_edited(Format::Nsight, &small(), sql).assert_ok();
    assert_eq!(times(&profile(&output, ".kprof"))["page migration (Host->Device) [copy]"], (1, 10));
    assert_eq!(output.stderr, "");
}
