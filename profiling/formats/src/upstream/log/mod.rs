//! Finds the printed reports in a job's log: the timer's table, `kp_json_writer`'s JSON and the
//! stack's text. Other lines may stand around and between theirs, and a rank in front of each.

mod stack;
mod table;
mod tags;

use std::collections::BTreeMap;

use kp_profile::Profile;
use kp_profile::text::decode;

use self::stack::Stack;
use self::table::Table;
use super::json_reader;
use super::stack::ARROW_NOTE;

/// Our lines after a report that bear on its figures have one of these.
const NOTES: [&str; 5] =
    ["Sampled:", "sums over", "without Kokkos::finalize", "lacked a fence", "PARTIAL"];
const OUR_BANNER: &str = "KokkosP: kp ";
const TIMER_BANNER: &str = "Library Initialized (sequence";
const JSON_FIRST_KEY: &str = "\"total-app-time\"";

pub struct Report {
    /// It has the rank that a launcher put in front of its lines.
    pub profile: Profile,
    /// Reports with one number are of one launch, as far as the log tells.
    pub run: usize,
    /// What a reader must know of it.
    pub notes: Vec<String>,
}

/// What a line leads to: perhaps the end of the report.
type Step = Result<Option<Profile>, String>;

enum Open {
    Table(Table),
    Stack(Stack),
    /// The text so far, and how many braces are open.
    Json(String, usize),
}

#[derive(Default)]
struct Reader {
    reports: Vec<Report>,
    /// By rank: the report that has begun, and the number of its first line.
    open: BTreeMap<Option<u32>, (Open, usize)>,
    /// By rank: its last report.
    latest: BTreeMap<Option<u32>, usize>,
    run: usize,
    has_our_banner: bool,
    is_rank_0_alone: bool,
}

/// The error says what is wrong; the caller adds the name of the file.
pub fn read(bytes: &[u8]) -> Result<Vec<Report>, String> {
    let text = decode(bytes);
    let numbered = text.trim_start_matches('\u{feff}').lines().zip(1..);
    // A progress bar ends its lines with a carriage return.
    let mut lines = numbered
        .flat_map(|(line, number)| line.split('\r').map(move |it| (tags::split(it), number)));
    let mut reader = Reader::default();
    while let Some(((rank, line), number)) = lines.next() {
        let is_arrow_next = || {
            let mut ahead = lines.clone().take(64).map(|(line, _)| line);
            ahead.find(|it| it.0 == rank).is_some_and(|it| it.1.trim() == ARROW_NOTE)
        };
        reader
            .take(rank, line, number, is_arrow_next)
            .map_err(|why| format!("line {number}: {why}"))?;
    }
    reader.open.retain(|_, (open, _)| !matches!(open, Open::Table(table) if table.is_empty()));
    match reader.open.values().next() {
        Some((_, first)) => Err(format!("the report that starts in line {first} is cut short")),
        None if reader.reports.is_empty() => Err(why_none(&text).into()),
        None => Ok(reader.reports),
    }
}

fn why_none(text: &str) -> &'static str {
    let causes = [
        (
            "Kernel timing written to",
            "the timer printed no table; read the file that the log names",
        ),
        ("# Memory Events", "this lists allocations, and is no profile"),
        ("# Time(s)  Size(MB)", "this lists the size of a memory space, and is no profile"),
        ("KokkosP: Executing parallel-", "this is the logger's output, which has no times"),
        ("High water mark memory", "this has only a high-water mark, and no times"),
    ];
    let found = causes.iter().find(|(mark, _)| text.contains(mark));
    found.map_or("not a profile, and no table of the timer or report of the stack is in it", |it| {
        it.1
    })
}

/// Programs that set a locale get a decimal comma from `printf`.
fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok()
}

impl Reader {
    fn take(
        &mut self,
        rank: Option<u32>,
        line: &str,
        number: usize,
        is_arrow_next: impl FnOnce() -> bool,
    ) -> Result<(), String> {
        let trimmed = line.trim();
        if let Some(new) = Open::starting_with(trimmed) {
            return match self.open.insert(rank, (new, number)) {
                None => Ok(()),
                // The program's own output may have such a heading.
                Some((Open::Table(table), _)) if table.is_empty() => Ok(()),
                Some((_, first)) => Err(format!(
                    "a report starts inside that of line {first}, which is cut short or mixed with \
                     another rank's. Have the launcher label each line, as with srun --label"
                )),
            };
        }
        let ended = match self.open.get_mut(&rank) {
            None => return self.take_other(rank, trimmed),
            Some((Open::Table(table), _)) => table.take(line)?.map(|profile| (profile, false)),
            Some((Open::Json(text, depth), _)) => {
                take_json(text, depth, trimmed)?.map(|profile| (profile, false))
            }
            Some((Open::Stack(stack), _)) if trimmed.ends_with(stack::LAST_LINE) => {
                let is_ours = std::mem::take(&mut self.has_our_banner) || is_arrow_next();
                let (is_merged, stack) = (stack.is_merged, std::mem::take(stack));
                Some((stack.finish(is_ours)?, is_merged))
            }
            Some((Open::Stack(stack), _)) => return stack.take(line),
        };
        if let Some((profile, is_merged)) = ended {
            self.open.remove(&rank);
            self.add(profile, rank, is_merged);
        }
        Ok(())
    }

    fn take_other(&mut self, rank: Option<u32>, line: &str) -> Result<(), String> {
        let latest = self.latest.get(&rank).map(|&place| &mut self.reports[place]);
        if line.starts_with(table::TOTAL_TIME) {
            return Err(
                "this summary has no list of regions above it: the table's start is lost, \
                        or it is from before 2018 and tells no kinds. Read the .dat files"
                    .into(),
            );
        } else if line.ends_with(stack::LAST_LINE) {
            return Err("a report of the stack ends here, but its start is lost".into());
        } else if line.starts_with(OUR_BANNER) || line.contains(TIMER_BANNER) {
            self.has_our_banner = line.starts_with(OUR_BANNER);
            if latest.is_some() {
                self.start_run();
            }
        } else if let Some(note) = line.strip_prefix("KokkosP: ") {
            self.is_rank_0_alone |= note.contains("rank 0 alone");
            if let Some(Report { profile, notes, .. }) = latest {
                profile.process.filtered |= note.starts_with("Filtered:");
                let is_note = NOTES.iter().any(|mark| note.contains(mark));
                notes.extend(is_note.then(|| kp_profile::text::printable(note).into_owned()));
            }
        }
        Ok(())
    }

    fn start_run(&mut self) {
        self.run += 1;
        self.latest.clear();
    }

    fn add(&mut self, mut profile: Profile, rank: Option<u32>, is_merged: bool) {
        // With no ranks in front, the reports that follow each other may be those of one job.
        let is_again = |&place: &usize| {
            let last = &self.reports[place].profile;
            (rank.is_some() || is_merged) && last.process.tool == profile.process.tool
        };
        if self.latest.get(&rank).is_some_and(is_again) {
            self.start_run();
        }
        let notes = [
            (is_merged, "The report merges the ranks of a job: its times are their means."),
            (std::mem::take(&mut self.is_rank_0_alone), "The report is that of rank 0 alone."),
        ];
        let notes = notes.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect();
        profile.process.rank = rank;
        self.latest.insert(rank, self.reports.len());
        self.reports.push(Report { profile, run: self.run, notes });
    }
}

impl Open {
    fn starting_with(line: &str) -> Option<Open> {
        match line {
            table::FIRST_LINE => Some(Open::Table(Table::default())),
            stack::FIRST_LINE => Some(Open::Stack(Stack::default())),
            _ if line.starts_with(JSON_FIRST_KEY) => Some(Open::Json(format!("{{\n{line}\n"), 1)),
            _ => None,
        }
    }
}

fn take_json(text: &mut String, depth: &mut usize, line: &str) -> Step {
    if line.starts_with('"') || ["{", "}", "},", "]", "],"].contains(&line) {
        *depth = *depth + usize::from(line == "{") - usize::from(line.starts_with('}'));
        text.extend([line, "\n"]);
    }
    (*depth == 0).then(|| json_reader::read(text.as_bytes())).transpose()
}
