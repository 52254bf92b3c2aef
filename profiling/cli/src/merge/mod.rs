//! `kp merge`.

mod parts;

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kp_profile::text::{counted, ranges};
use kp_trace::merge::{Error, FileKind, Found, Part, inspect, merge};

use crate::output::{say, shown};
use crate::progress::Progress;

const HOW_TO_OPEN: &str = "Open it at https://ui.perfetto.dev";

/// Join the ranks' timelines into one, on a common clock
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp merge traces
  kp merge traces/*.pftrace --output all.pftrace")]
pub struct Args {
    /// Timelines from the perfetto or the chrome tool, or a folder with those of one run
    #[arg(value_name = "FILE_OR_DIR", default_value = ".")]
    paths: Vec<PathBuf>,

    /// The file to write [default: merged.pftrace or merged.trace.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (mut found, mut from_folder) = (Vec::new(), false);
    for path in &args.paths {
        if path.is_dir() {
            let inside = parts::in_folder(path)?.into_iter().collect::<Result<Vec<_>>>()?;
            ensure!(!inside.is_empty(), "{}: no timelines in this folder", shown(path));
            found.extend(inside);
            from_folder = true;
        } else {
            found.push(parts::named(path)?);
        }
    }
    let mut groups = by_kind(found)?;
    if let Some(output) = &args.output {
        keep_kind_of(output, &mut groups, from_folder)?;
    }
    // Naming the files one by one is how to ask for two runs side by side.
    if let Some([a, b]) =
        groups.iter().find_map(|parts| parts::two_runs(parts)).filter(|_| from_folder)
    {
        bail!("{} and {} are of different runs; name the files to merge", shown(a), shown(b));
    }
    for parts in &groups {
        let usual = || format!("merged{}", parts[0].kind.ending()).into();
        write(parts, &args.output.clone().unwrap_or_else(usual))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// For `kp run`: names the run's timeline, which it makes first if there were several processes.
pub fn after_run(folder: &Path, run_id: &str) -> Result<()> {
    let found = parts::in_folder(folder).unwrap_or_default().into_iter().flatten();
    let ours = found.filter(|part| part.origin.run_id.as_deref() == Some(run_id));
    let mut launches = BTreeMap::<_, Vec<_>>::new();
    ours.for_each(|part| launches.entry(part.origin.launch_id.clone()).or_default().push(part));
    let groups: Result<Vec<_>> = launches.into_values().map(by_kind).collect();
    for parts in groups?.into_iter().flatten() {
        if let [only] = &*parts {
            say(format_args!("the timeline is {}. {HOW_TO_OPEN}", shown(&only.path)));
            continue;
        }
        let path = |stem: &str| folder.join(format!("{stem}{}", parts[0].kind.ending()));
        let own = format!("merged-{run_id}");
        let numbered = (2..u32::MAX).map(|number| format!("{own}-{number}"));
        let stems = ["merged".into(), own.clone()].into_iter().chain(numbered);
        // Creating the file claims its name against another job that ends at the same time.
        let is_taken = |path: &PathBuf| {
            File::create_new(path).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
        };
        let free = stems.map(|stem| path(&stem)).find(|path| !is_taken(path));
        let free = free.context("every name for a merged timeline is taken")?;
        write(&parts, &free).inspect_err(|_| _ = std::fs::remove_file(&free))?;
    }
    Ok(())
}

fn by_kind(found: Vec<Part>) -> Result<Vec<Vec<Part>>> {
    let (perfetto, chrome) = found.into_iter().partition(|part| part.kind == FileKind::Perfetto);
    let groups = [perfetto, chrome].into_iter().filter(|parts: &Vec<_>| !parts.is_empty());
    groups.map(|mut parts| parts::arrange(&mut parts).map(|()| parts)).collect()
}

/// One file holds one format. Of a folder with both, the output's name chooses.
fn keep_kind_of(output: &Path, groups: &mut Vec<Vec<Part>>, from_folder: bool) -> Result<()> {
    let is_json = output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let wanted = parts::kind_by_name(output).or(is_json.then_some(FileKind::Chrome));
    let is_wanted = |parts: &Vec<Part>| wanted.is_none_or(|kind| kind == parts[0].kind);
    if from_folder && groups.iter().any(is_wanted) {
        groups.retain(is_wanted);
    }
    if let Some(other) = groups.iter().find(|parts| !is_wanted(parts)).or(groups.get(1)) {
        let (other, output) = (shown(&other[0].path), shown(output));
        bail!("{other} cannot go into {output}: a merge keeps to one format, .pftrace or .json");
    }
    Ok(())
}

fn write(parts: &[Part], path: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write {}", shown(path));
    let copy = |out: &mut dyn Write| {
        let progress = Progress::new("Merging", parts.iter().map(|part| part.bytes).sum());
        merge(parts, out, &|bytes| progress.advance(bytes)).map_err(|error| match error {
            Error::Read(part, cause) => anyhow!(cause).context(shown(&part.path)),
            Error::Write(cause) => anyhow!(cause).context(cannot_write()),
        })
    };
    let cut_off = if path.exists() && !path.is_file() {
        copy(&mut File::create(path).with_context(cannot_write)?)?
    } else {
        let is_timeline = matches!(inspect(path), Ok(Found::Part(_)));
        ensure!(!is_timeline, "{} is a process's own timeline; choose another -o", shown(path));
        // The file appears only once it is whole. A link keeps pointing at it.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(target.parent().unwrap_or(&target))
            .with_context(cannot_write)?;
        let cut_off = copy(&mut draft)?;
        draft.persist(target).with_context(cannot_write)?;
        cut_off
    };
    if let Some(first) = cut_off.first() {
        say(format_args!(
            "{} cut off, as by a kill, and merged up to there: {}{}",
            counted(cut_off.len() as u64, "timeline"),
            shown(&first.path),
            if cut_off.len() > 1 { ", ..." } else { "" }
        ));
    }
    let missing = ranges(parts::missing_ranks(parts));
    if !missing.is_empty() {
        say(format_args!("no timeline was found for these ranks: {missing}"));
    }
    let timelines = counted(parts.iter().filter(|part| part.has_start).count() as u64, "timeline");
    say(format_args!("merged {timelines} into {}. {HOW_TO_OPEN}", shown(path)));
    Ok(())
}
