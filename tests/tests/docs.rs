//! The manual, against the product.

use std::fs;
use std::path::{Path, PathBuf};

use kp_tests::{Script, Spy, Tool, View, connectors, example, project_dir};

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(project_dir().join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let folders =
        ["", "dev", "docs", "docs/tools", "tests"].map(|folder| project_dir().join(folder));
    let paths = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap().flatten());
    paths.map(|entry| entry.path()).filter(|path| path.extension() == Some("md".as_ref())).collect()
}

/// The rows of the table of settings, as the libraries' own help gives them.
fn rows_from_help() -> Vec<String> {
    let help = Tool::new(connectors().join(";")).run(Script::new().help()).stdout;
    let lines: Vec<_> = help.lines().collect();
    let row = |pair: &[&str]| {
        let (setting, meaning) = (pair[0].strip_prefix("  ")?, pair[1].strip_prefix("      ")?);
        let (name, default) = setting.split_once(" (default ").unwrap_or((setting, ""));
        Some(format!("| `{name}` | {} | {meaning} |", default.trim_end_matches(')')))
    };
    lines.windows(2).filter_map(row).collect()
}

#[test]
fn the_table_of_settings_is_that_of_the_help() {
    let (page, mut expected) = (read("docs/settings.md"), rows_from_help());
    let mut found: Vec<_> = page.lines().filter(|line| line.starts_with("| `")).collect();
    found.sort();
    expected.sort();
    expected.dedup();
    assert_eq!(found, expected);
}

#[test]
fn every_setting_of_ours_that_a_page_names_exists() {
    let known = rows_from_help().concat();
    for page in pages().into_iter().filter(|page| !page.ends_with("CHANGELOG.md")) {
        let text = read(&page);
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let others = ["KP_TEST_", "KP_GPU_ARCH", "KP_LARGE_COPY_BYTES"];
        for name in words.filter(|word| word.starts_with("KP_") && word.len() > 3) {
            let is_known = known.contains(&format!("`{name}`"));
            assert!(is_known || others.iter().any(|it| name.starts_with(it)), "{name} in {page:?}");
        }
    }
}

#[test]
fn the_table_of_tools_has_every_library() {
    let page = read("docs/tools.md");
    for name in connectors() {
        assert!(page.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| {
        let text = heading.split("](").next().unwrap();
        let kept = text.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for page in pages() {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{link} in {page:?}");
            let is_it =
                |line: &str| line.starts_with('#') && anchor(&line.replace('#', "")) == heading;
            assert!(heading.is_empty() || read(target).lines().any(is_it), "{link} in {page:?}");
        }
    }
}

#[test]
fn the_example_connector_is_the_one_on_its_page_and_works_in_a_chain() {
    let source = read("tests/examples/large_copies.rs");
    assert!(read("dev/adding-a-connector.md").contains(&source) && !source.contains("unsafe"));

    let copy = |script: Script, label, bytes| {
        script.copy(
            &View::new("Cuda", label, 64, bytes),
            &View::new("Host", "h", 128, bytes),
            |s| s,
        )
    };
    let script = Script::new().repeat(3, |s| copy(copy(s, "big", 100), "small", 99));
    let library = example("kp_large_copies").display().to_string();
    for list in [library.clone(), format!("{library};{}", Spy::new("spy"))] {
        let output = Tool::new(list).env("KP_LARGE_COPY_BYTES", "100").run(&script);
        assert_eq!(output.stdout, "3 x \"big\"=\"h\" (Host->Cuda)\n");
    }
}
