//! The manual's first page: its commands work as they are written, and print what it shows.

use std::os::unix::fs::symlink;
use std::time::Duration;
use std::{env, fs};

use kp_tests::{Exec, Kokkos, Tool, built_dir, project_dir};

fn blocks<'a>(page: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    page.split(opening).skip(1).map(|rest| rest.split("```").next().unwrap())
}

/// Each command of the page's `console` blocks, with the lines that are shown below it.
fn transcript(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut steps = Vec::new();
    for line in blocks(page, "```console\n").flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => steps.push((command, Vec::new())),
            None => steps.last_mut().expect("a command before any output").1.push(line),
        }
    }
    steps
}

/// The words of a text, without what changes from run to run: figures and their units. Source lines stay.
fn wording(text: &str) -> String {
    let is_figure =
        |word: &str| word.contains(|c: char| c.is_ascii_digit()) && !word.contains(".cpp:");
    let is_unit =
        |word: &str| ["ns", "us", "ms", "s"].contains(&word.trim_end_matches([',', ':', ')', '.']));
    let words = text.split_whitespace().filter(|word| !is_figure(word) && !is_unit(word));
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_commands_of_the_walk_print_what_the_page_shows() {
    let page = fs::read_to_string(project_dir().join("docs/walk.md")).unwrap();
    let checkout = tempfile::tempdir().unwrap();
    symlink(project_dir().join("examples"), checkout.path().join("examples")).unwrap();
    let path = format!("{}:{}", built_dir().display(), env::var("PATH").unwrap());
    let shell = Tool::none()
        .dir(checkout.path())
        .env("PATH", path)
        .env("Kokkos_ROOT", Kokkos::V45Serial.prefix())
        .timeout(Duration::from_secs(600));

    let steps = transcript(&page);
    assert!(steps.iter().any(|(command, _)| command.contains("--fail-above")));
    for (command, shown) in steps {
        let output = shell.try_run(Exec::new("bash").args(["-ec", command]));
        // On a busy machine a change may be within the noise, and the check inconclusive.
        let statuses = if command.contains("--fail-above") { &[1, 3][..] } else { &[0] };
        assert!(
            output.status.code().is_some_and(|it| statuses.contains(&it)),
            "{command}\n{output}"
        );
        let needs_quiet = |line: &&str| *line == "Faster" || line.starts_with("kp: ");
        let printed = wording(&output.stdout);
        for line in shown.into_iter().take_while(|it| !needs_quiet(it)).filter(|it| *it != "...") {
            assert!(printed.contains(&wording(line)), "{command}\nlacks: {line}\n{output}");
        }
    }

    let report = |folder| shell.run(Exec::kp(["report", folder, "--run", "latest"])).stdout;
    assert!(report("old").contains("Allocation in a loop"));
    assert!(!report("new").contains("Allocation in a loop"));
    let answer = |program| shell.run(Exec::new(checkout.path().join("build/heat").join(program)));
    assert_eq!(answer("before").stdout, answer("after").stdout);
}

#[test]
fn the_code_on_the_page_is_that_of_the_example() {
    let read = |path| fs::read_to_string(project_dir().join(path)).unwrap();
    let page = read("docs/walk.md");
    let quotes = Vec::from_iter(blocks(&page, "```cpp\n"));
    assert_eq!(quotes.len(), 2);
    assert!(read("examples/heat/before.cpp").contains(quotes[0]));
    assert!(read("examples/heat/after.cpp").contains(quotes[1]));
}
