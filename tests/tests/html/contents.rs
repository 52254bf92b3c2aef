//! Each measurement in its place.

use super::*;

#[test]
fn a_label_stays_text_everywhere() {
    const LABEL: &str = "</script><b><!--<img src=x onerror=alert(1)>{data}&lt;";
    let mut run = MadeUp::rank(0, 1.0);
    run.add(NodeId::ROOT, Kind::For, LABEL, 1, 1.0);
    hold(&mut run, LABEL, LABEL, 8);
    run.0.tree.add_to_counter(LABEL, NodeId(1), 1.0);
    run.0.process.command = vec!["app".into(), LABEL.into()];
    run.0.process.metadata.insert(LABEL.into(), LABEL.into());
    let seen = use_report(
        &[run],
        &[
            &["texts", "h1"],
            &["texts", ".flame .for"],
            &["texts", "tbody .name"],
            &["texts", "#time th:last-child"],
            &["click", "summary"],
            &["texts", "dd:last-child"],
            SEARCH,
            &["type", "</script>"],
            NAMES,
            &["hover", ".flame .for"],
            &["texts", "#tooltip .name"],
            &["texts", "b, img"],
        ],
    );
    let expected = json!([
        [format!("app {LABEL}")],
        [LABEL],
        [LABEL, LABEL],
        [LABEL],
        [LABEL],
        [LABEL],
        [format!("{LABEL}for")],
        [],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn the_late_rank_and_its_memory_are_shown_with_the_finding() {
    let mut ranks = [solver(0, 1.0), solver(1, 1.0), solver(2, 4.0)];
    hold(&mut ranks[0], "Host", "buffer", 1 << 20);
    hold(&mut ranks[1], "Cuda", "matrix", 5 << 30);
    let memory = &["texts", "#memory td"][..];
    let seen = use_report(
        &ranks,
        &[
            &["texts", "#ranks tbody tr:first-child td"],
            &["texts", "#findings b"],
            memory,
            &["click", ".tabs button >> Host"],
            memory,
        ],
    );
    let expected = json!([
        ["axpy", "for", "1.00 s", "2.00 s", "4.00 s", "2.00 s", "100.0%", "2"],
        ["Imbalance:"],
        ["matrix", "step", "5.00 GiB", "100.0%", "1"],
        ["buffer", "step", "1.00 MiB", "100.0%", "1"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_job_with_spaces_counters_and_a_killed_rank_shows_them_all() {
    let first_row = |card| format!("{card} tbody tr:first-child td");
    let seen = use_report(
        &troubled_job(),
        &[
            &["texts", "#time th:last-child, #time tbody tr:first-child td:last-child"],
            &["hover", ".flame button >> axpy"],
            TOOLTIP,
            &["texts", "#ranks .tabs button"],
            &["texts", &first_row("#ranks")],
            &["texts", "#memory .tabs button"],
            &["texts", "#memory th"],
            &["tab", "#memory .tabs button"],
            &["press", "Tab"],
            &["press", "Enter"],
            &["texts", &first_row("#memory")],
            &["click", "#memory .tabs button >> Still live"],
            &["texts", &first_row("#memory")],
        ],
    );
    let last_event = "the start of \"dot\" [reduce], inside \"dot\"";
    let expected = json!([
        ["PAPI_TOT_CYC", "2,000"],
        [
            "axpyfor",
            "/src/app/blas.cpp:42 in solve",
            "2.00 s in 20 calls, 20.0% of the run",
            "PAPI_TOT_CYC: 2,000",
            "Least on a rank: 1.00 s",
            "Most on a rank: 3.00 s",
            "Rank with the most: 2",
        ],
        ["Did not finish 1", "Kernels 4", "Regions 2"],
        ["rank 1, pid 4321 on node7", last_event, "10.0 s", "4.00 s"],
        ["Cuda at its peak 1", "CudaUVM at its peak 1", "Host at its peak 1", "Still live 1"],
        ["Name", "Allocated in", "Size", "Share", "Count"],
        ["halo", "(outside any region)", "1.00 GiB", "100.0%", "1"],
        ["halo (CudaUVM)", "(outside any region)", "1.00 GiB", "1"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn the_split_of_the_run_is_drawn_to_scale() {
    let mut run = solver(0, 3.0);
    run.add(NodeId(1), Kind::Mpi, "MPI_Allreduce", 10, 1.0);
    let steps: [&[&str]; 3] =
        [&["texts", ".parts .key"], &["width", ".split .for"], &["width", ".split .mpi"]];
    let parts = ["60.0% in kernels (3120 calls)", "10.0% in MPI", "30.0% elsewhere"];
    assert_eq!(use_report(&[run], &steps), json!([parts, 60, 10]));
}

#[test]
fn device_times_are_in_the_tiles_the_tables_and_the_frames() {
    let mut run = MadeUp::rank(0, 10.0);
    let kernel = run.add(NodeId::ROOT, Kind::For, "axpy", 20, 0.5);
    run.0.tree.add_to_counter(kp_profile::DEVICE_SECONDS, kernel, 4.0);
    run.0.process.device = Some(DeviceUse { busy_seconds: 4.0, ..DeviceUse::default() });
    let seen = use_report(
        &[run],
        &[
            &["texts", ".tile:nth-child(2) > :not(:last-child)"],
            &["texts", "#time :is(th, td):last-child"],
            &["hover", ".flame .for"],
            TOOLTIP,
        ],
    );
    let frame = ["axpyfor", "4.00 s in 20 calls, 40.0% of the run", "Launch: 500 ms"];
    assert_eq!(seen, json!([["Device busy", "40.0%"], ["Launch", "500 ms"], frame]));
}

#[test]
fn a_killed_run_with_no_events_says_so_and_has_no_empty_tables() {
    let mut run = MadeUp::rank(0, 0.0);
    run.0.process.ending = Ending::Partial;
    let seen =
        use_report(&[run], &[&["texts", "h2"], &["texts", "#caveats b"], &["texts", "main"]]);
    assert_eq!(seen[0], json!(["Caveats", "Where the time went", "Flame graph"]));
    assert!(seen[1] == json!(["PARTIAL:"]) && !seen[2].to_string().contains("NaN"), "{seen}");
}

#[test]
fn a_real_application_has_every_part() {
    let run = Tool::new("space_time_stack").env("KP_OUTPUT_DIR", ".").run(Exec::dem(500, 120));
    let seen = use_page(
        Exec::kp(["report"]).arg(run.dir()),
        &[&["texts", "h2"], SEARCH, &["type", "arborx"], NAMES],
    );
    assert_eq!(
        seen[0],
        json!(["Findings", "Where the time went", "Flame graph", "Steps", "Time", "Memory"])
    );
    let names = seen[1].as_array().unwrap();
    assert!(
        names.len() > 5 && names.iter().any(|name| name.as_str().unwrap().starts_with("ArborX::"))
    );
}

#[test]
fn the_files_of_kokkos_tools_give_their_known_totals() {
    let Some(samples) = sample("kokkos-tools") else { return };
    let report =
        Exec::kp(["report"]).args(["dem-0.dat", "dem-1.dat"].map(|name| samples.join(name)));
    let seen =
        use_page(report, &[&["texts", ".parts .key:first-child"], &["texts", ".flame .region"]]);
    assert_eq!(seen, json!([["84.1% in kernels (29687 calls a rank)"], []]));
}
