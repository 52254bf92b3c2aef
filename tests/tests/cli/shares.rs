//! On random jobs: in every view and on the page, parts add up to their whole, and every share is
//! of the one time that the headline gives.

use fastrand::Rng;
use kp_profile::copy;
use kp_profile::host::{Category, Host, Row};
use serde_json::Value;

use super::*;

const JOBS: u64 = 40;

struct Job {
    ranks: Vec<MadeUp>,
    /// Means over ranks, added up while the job was made.
    run: f64,
    own: f64,
    kernels: f64,
    copies: f64,
    mpi: f64,
    /// Blocked, or in fences outside kernels and copies.
    waiting: f64,
    calls: f64,
    has_host_samples: bool,
    /// Whether kernels may outweigh their region, as a sampler's estimates do.
    is_sampled: bool,
}

impl Job {
    fn random(rng: &mut Rng) -> Job {
        let (ranks, is_sampled, has_threads) = (rng.u32(1..5), rng.u8(..4) == 0, rng.u8(..4) == 0);
        let [run, own, kernels, copies, mpi, waiting, calls] = [0.0; 7];
        let has_host_samples = rng.bool();
        let mut job = Job {
            ranks: Vec::new(),
            run,
            own,
            kernels,
            copies,
            mpi,
            waiting,
            calls,
            has_host_samples,
            is_sampled,
        };
        for rank in 0..ranks {
            let mut profile = MadeUp::rank(rank, 0.0);
            let host = Host { threads: 1, period_seconds: 0.01, ..Host::default() };
            profile.0.host = has_host_samples.then_some(host);
            let inside = job.fill(&mut profile, NodeId::ROOT, 0, rng);
            profile.add(NodeId::ROOT, Kind::Section, "io", 1, inside / 2.0);
            profile.0.process.seconds = inside * if has_threads { 0.6 } else { 1.0 + rng.f64() };
            job.run += profile.0.process.seconds;
            job.ranks.push(profile);
        }
        for total in [
            &mut job.run,
            &mut job.own,
            &mut job.kernels,
            &mut job.copies,
            &mut job.mpi,
            &mut job.waiting,
            &mut job.calls,
        ] {
            *total /= f64::from(ranks);
        }
        job
    }

    fn kernel(&mut self, profile: &mut MadeUp, parent: NodeId, name: &str, rng: &mut Rng) -> f64 {
        let (calls, seconds) = (rng.u64(1..50), 0.1 + rng.f64());
        profile.add(parent, Kind::For, name, calls, seconds);
        self.calls += calls as f64;
        self.kernels += seconds;
        self.own += seconds;
        seconds
    }

    /// Returns the time of what it put under `parent`. No name comes twice under one parent.
    fn fill(&mut self, profile: &mut MadeUp, parent: NodeId, depth: u32, rng: &mut Rng) -> f64 {
        let name = format!("kernel{}", rng.u8(..4));
        let mut inside = self.kernel(profile, parent, &name, rng);
        // The classic layout leaves their time to a region.
        if depth > 0 && !self.is_sampled && rng.bool() {
            let seconds = 0.1 + rng.f64();
            profile.add(parent, Kind::Mpi, "MPI_Wait", 1, seconds);
            (self.mpi, self.own, inside) =
                (self.mpi + seconds, self.own + seconds, inside + seconds);
        }
        for number in 0..rng.u8(..3) {
            let is_region = depth < 3 && rng.bool();
            let (kind, name) = match is_region {
                true => (Kind::Region, format!("region{number}")),
                false => (Kind::Copy, copy::name(&format!("v{number}"), "w", "Host", "Host")),
            };
            let id = profile.add(parent, kind, &name, 1, 0.0);
            let held = match is_region {
                true => self.fill(profile, id, depth + 1, rng),
                false if rng.bool() => self.kernel(profile, id, "Kokkos::ViewCopy-1D", rng),
                false => 0.0,
            };
            let own = if self.is_sampled && is_region { -held / 2.0 } else { 0.1 + rng.f64() };
            profile.add(id, Kind::Fence, "wait", 1, own.max(0.0) / 2.0);
            profile.0.tree[id].stats.seconds = held + own;
            self.own += own.max(0.0);
            let (category, seconds) = (Category::Blocked, own.max(0.0) / 4.0);
            let blocked = Row { place: id, category, function: None, caller: None, seconds };
            profile.0.host.iter_mut().for_each(|host| host.rows.push(blocked));
            self.waiting += if is_region && self.has_host_samples { 3.0 * seconds } else { 0.0 };
            self.copies += if is_region { 0.0 } else { held + own };
            inside += held + own;
        }
        inside
    }
}

/// Figures have three digits, and shares one decimal; `terms` of them were added up.
#[track_caller]
fn assert_close(printed: f64, right: f64, terms: usize, text: &str) {
    let slack = right * 0.006 + 0.051 * terms as f64;
    assert!((printed - right).abs() <= slack, "{printed} is not {right} in:\n{text}");
}

fn seconds(number: &str, unit: &str) -> f64 {
    let power = ["s", "ms", "us", "ns"].iter().position(|it| *it == unit).unwrap();
    number.parse::<f64>().unwrap() / 1e3f64.powi(power as i32)
}

fn number(text: &str) -> f64 {
    text.trim_matches(['(', '%']).parse().unwrap()
}

/// The number just before `words`, or 0.
fn before(text: &str, words: &str) -> f64 {
    text.split_once(words).map_or(0.0, |(start, _)| number(start.rsplit(' ').next().unwrap()))
}

/// The indent of the name, the seconds, the share and the calls of each row.
fn table(report: &str, title: &str) -> Vec<(usize, f64, f64, f64)> {
    let Some(table) = report.split("\n\n").find(|it| it.starts_with(title)) else { return vec![] };
    let name_column = table.lines().nth(1).unwrap().rfind("name").unwrap();
    let row = |line: &str| {
        let cells: Vec<_> = line.split_whitespace().collect();
        let indent = line[name_column..].find(|c| c != ' ').unwrap();
        (indent, seconds(cells[0], cells[1]), number(cells[2]), number(cells[3]))
    };
    table.lines().skip(2).map(row).collect()
}

fn check_terminal(job: &Job, base: f64, report: &str) {
    let share = |seconds: f64| 100.0 * seconds / base;
    let headline = report.lines().nth(1).unwrap();
    let stated =
        headline.split_once(" recorded").map_or(headline, |it| it.0.rsplit(", ").next().unwrap());
    let words: Vec<_> = stated.split([' ', ':', ',']).collect();
    // The headline passes over a recorded time that is within 1% of the run time.
    assert_close(share(seconds(words[0], words[1])), 100.0, 20, report);

    let [kernels, copies, both, mpi, code, waiting, rest] = [
        " in kernels",
        " in copies",
        " counts as both",
        " in MPI",
        " in host code",
        " waiting",
        " elsewhere",
    ]
    .map(|words| before(headline, words));
    assert_close(kernels, share(job.kernels), 1, report);
    assert_close(copies, share(job.copies), 1, report);
    assert_close(mpi, share(job.mpi), 1, report);
    assert_close(kernels + copies - both + mpi + code + waiting + rest, 100.0, 1, report);
    assert_eq!(headline.contains("elsewhere"), !job.has_host_samples, "{report}");
    (!job.is_sampled).then(|| assert_close(waiting, share(job.waiting), 1, report));
    assert_close(before(headline, " call"), job.calls, 1, report);

    let titles =
        ["Kernels", "Regions", "Top-down", "Bottom-up", "Copies", "The program's", "Sections"];
    for (_, seconds, printed, _) in titles.iter().flat_map(|title| table(report, title)) {
        assert_close(printed, share(seconds), 1, report);
    }
    for (title, whole) in
        [("Kernels", job.kernels), ("Copies by", job.copies), ("Bottom-up", job.own)]
    {
        let parts: Vec<_> = table(report, title).into_iter().filter(|row| row.0 == 0).collect();
        assert_close(parts.iter().map(|row| row.2).sum(), share(whole), parts.len(), report);
    }
    assert_close(table(report, "Kernels").iter().map(|row| row.3).sum(), job.calls, 5, report);
    let tree = table(report, "Top-down");
    for (place, parent) in tree.iter().enumerate().filter(|_| !job.is_sampled) {
        let below = tree[place + 1..].iter().take_while(|row| row.0 > parent.0);
        let children: f64 = below.filter(|row| row.0 == parent.0 + 2).map(|row| row.1).sum();
        assert!(children <= parent.1 * 1.01, "{report}");
    }
}

fn check_classic(job: &Job, base: f64, report: &str) {
    let lines = |text| str::lines(text).filter_map(|line| line.split_once("|-> "));
    let cells = |line: &str| {
        let cells: Vec<_> = line.split(' ').collect();
        (number(cells[0]), number(cells[2]))
    };
    for (seconds, share) in lines(report).map(|(_, line)| cells(line)) {
        assert_close(share, 100.0 * seconds / base, 1, report);
    }
    let bottom_up = lines(report.split_once("BOTTOM-UP").unwrap().1);
    let tops: Vec<_> = bottom_up.filter(|it| it.0.is_empty()).map(|it| cells(it.1).1).collect();
    assert_close(tops.iter().sum(), 100.0 * job.own / base, tops.len(), report);
}

fn check_page(job: &Job, base: f64, html: &str) {
    let data = html.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let page: Value = serde_json::from_str(data).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let tile = |label: &str| {
        let mut figures = list(&page["tiles"]).into_iter().chain(list(&page["splits"][0]["parts"]));
        let found = figures.find(|tile| tile["label"] == label);
        found.map_or("0".into(), |tile| tile["value"].as_str().unwrap().to_owned())
    };
    let run_time = tile("Run time");
    let (digits, unit) = run_time.split_once(' ').unwrap();
    assert_close(100.0 * seconds(digits, unit) / job.run, 100.0, 1, data);
    assert_close(100.0 * page["flame"]["frames"][0][3][1].as_f64().unwrap() / base, 100.0, 0, data);
    let others = ["in MPI", "in host code", "waiting", "elsewhere"].map(|it| number(&tile(it)));
    let rest = 100.0 - others.iter().sum::<f64>();
    let [kernels, copies] = ["in kernels", "in copies"].map(|it| number(&tile(it)));
    assert_close(kernels + copies - before(data, " counts as both"), rest, 6, data);
    for table in list(&page["cards"][0]["tables"]) {
        let cell = |row: &Value, column: usize| row[2][column].as_f64().unwrap();
        let rows = list(&table["rows"]);
        rows.iter()
            .for_each(|row| assert_close(cell(row, 1), 100.0 * cell(row, 0) / base, 1, data));
        if let Some(title @ ("Kernels" | "Copies")) = table["title"].as_str() {
            let whole = number(&tile(&format!("in {}", title.to_lowercase())));
            assert_close(rows.iter().map(|row| cell(row, 1)).sum(), whole, 1, data);
        }
    }
}

fn check_exports(job: &Job, base: f64, print: impl Fn(&str) -> String) {
    let ranks = job.ranks.len() as f64;
    for format in ["csv", "tree-csv"] {
        let text = print(&format!("export . --format {format}"));
        let mut own = 0.0;
        for row in csv::Reader::from_reader(text.as_bytes()).deserialize() {
            let row: std::collections::HashMap<String, String> = row.unwrap();
            let share = 100.0 * number(&row["rank_mean_seconds"]) / base;
            assert_close(number(&row["percent"]), share, 1, &text);
            if !["fence", "section"].contains(&row["kind"].as_str()) {
                own += number(&row["self_seconds"]);
            }
        }
        assert_close(own / ranks, job.own, 0, &text);
    }
    let folded = print("export . --format folded");
    let counts = folded.lines().map(|line| number(line.rsplit(' ').next().unwrap()));
    assert_close(counts.sum::<f64>() * 1e-9 / ranks, job.own, 0, &folded);
    let graph = print("export . --format hatchet");
    let own = graph.split("\"time\":").skip(1).map(|rest| number(rest.split(',').next().unwrap()));
    assert_close(own.sum::<f64>() / ranks, base, 0, &graph);
}

#[test]
fn parts_add_up_to_their_whole_and_shares_have_one_base() {
    for seed in 0..JOBS {
        let job = Job::random(&mut Rng::with_seed(seed));
        let folder = folder_of(job.ranks.iter().map(|rank| MadeUp(rank.0.clone())));
        let print = |arguments: &str| try_kp(&folder, arguments).assert_ok().stdout;
        let base = job.run.max(job.own);
        check_terminal(&job, base, &print("report . --view all --threshold 0 --width 0"));
        check_classic(&job, base, &print("report . --classic --threshold 0"));
        check_page(&job, base, &print("report . --html -"));
        check_exports(&job, base, print);

        let table =
            squeezed(&Tool::none().dir(&folder).run(Exec::built("kp_reader").arg(".")).stdout);
        let after = |words| number(table.split_once(words).unwrap().1.split(' ').nth(1).unwrap());
        assert_close(after("Percentage in Kokkos kernels:"), 100.0 * job.kernels / base, 1, &table);
        let parts = after("Time in Kokkos kernels:") + after("outside Kokkos kernels:");
        assert_close(parts / job.ranks.len() as f64, base, 0, &table);
    }
}
