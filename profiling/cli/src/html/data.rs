//! What the scripts of the page are given. `page/types.d.ts` says the same for them.

use kp_analysis::shorten::shorten;
use kp_analysis::sources::Location;
use kp_profile::text::printable;
use kp_profile::{Kind, NameId, Names, NodeId, Summary};
use serde::{Serialize, Serializer};

const NAME_WIDTH: usize = 84;
/// The most rows in a table where each carries its whole path.
pub const MAX_ROWS_WITH_PATHS: usize = 1000;

#[derive(Default, Serialize)]
pub struct Page {
    pub title: String,
    pub tiles: Vec<Tile>,
    pub splits: Vec<Split>,
    pub caveats: Vec<String>,
    pub findings: Vec<String>,
    /// How to get a fuller profile.
    pub hints: Vec<String>,
    pub course: Option<Course>,
    pub flame: Option<Flame>,
    pub cards: Vec<Card>,
    /// Where the run took place, and what Kokkos said of itself.
    pub facts: Vec<(String, String)>,
    #[serde(serialize_with = "whole_and_short")]
    pub names: Names,
}

/// A headline figure.
#[derive(Serialize)]
pub struct Tile {
    pub label: String,
    pub value: String,
    pub detail: String,
    /// `slower` or `faster`, in a comparison.
    pub tone: Option<kp_analysis::diff::Verdict>,
}

impl Tile {
    pub fn new(label: impl Into<String>, value: String, detail: String) -> Tile {
        Tile { label: label.into(), value, detail, tone: None }
    }
}

/// A bar of parts that add up to 100%.
#[derive(Serialize)]
pub struct Split {
    pub title: &'static str,
    pub parts: Vec<Part>,
    pub note: Option<String>,
}

#[derive(Serialize)]
pub struct Part {
    pub label: &'static str,
    pub value: String,
    pub detail: String,
    /// Its width: its value, less what an earlier part has too.
    pub percent: f64,
    /// A class of the style sheet.
    pub colour: &'static str,
}

/// The run over time.
#[derive(Serialize)]
pub struct Course {
    pub sentence: String,
    pub plots: Vec<Plot>,
}

#[derive(Serialize)]
pub struct Plot {
    pub title: &'static str,
    pub note: String,
    pub x: (&'static str, Unit),
    pub y: Unit,
    /// Where the vertical axis ends. It starts at 0.
    pub top: f64,
    /// From left to right.
    pub points: Vec<Point>,
    pub series: Vec<Series>,
}

#[derive(Serialize)]
pub struct Point {
    pub label: String,
    pub span: [f64; 2],
    /// With one, the series are the parts of a bar. Otherwise they are lines.
    pub total: Option<f64>,
}

#[derive(Serialize)]
pub struct Series {
    pub name: NameId,
    pub detail: String,
    /// One for each point.
    pub values: Vec<Option<f64>>,
}

#[derive(Serialize)]
pub struct Flame {
    /// In a comparison, the words for what got neither slower nor faster.
    pub no_change: Option<&'static str>,
    /// Those of each frame's further figures.
    pub columns: Vec<(String, Unit)>,
    /// The root first, and each node after its parent.
    pub frames: Vec<Frame>,
}

/// Parent, kind, name, then calls and seconds; in a comparison also the old side's, and whether the
/// name has no change; then its source and further figures.
pub type Frame = (u32, Kind, NameId, [f64; 2], [f64; 2], bool, NameId, Vec<Option<f64>>);

/// Tables of which one is shown at a time.
#[derive(Serialize)]
pub struct Card {
    /// Its key in the page's address.
    pub id: &'static str,
    pub title: &'static str,
    pub tables: Vec<Table>,
}

#[derive(Serialize)]
pub struct Table {
    pub title: String,
    pub note: String,
    /// The title of the rows' second text. With none, that text is only searched.
    pub aside: &'static str,
    /// Rows with this second text are shown as having no change.
    pub no_change: Option<&'static str>,
    pub columns: Vec<(String, Unit)>,
    /// The rows come sorted by the size of this column, largest first.
    pub sorted_by: Option<usize>,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn new(
        title: &str,
        note: String,
        aside: &'static str,
        columns: &[(&str, Unit)],
        rows: Vec<Row>,
    ) -> Table {
        let columns =
            columns.iter().map(|&(title, unit)| (printable(title).into(), unit)).collect();
        let title = printable(title).into();
        Table { title, note, aside, no_change: None, columns, sorted_by: Some(0), rows }
    }
}

/// A name, a second text, one number for each column, and its [`Origin`].
pub type Row = (NameId, NameId, Vec<Option<f64>>, [NameId; 2]);

/// What stands under a name: in brief, and in full.
#[derive(Default)]
pub struct Origin(pub [String; 2]);

impl From<Location<'_>> for Origin {
    fn from(location: Location) -> Origin {
        Origin([location.text(), location.with_folder()])
    }
}

pub fn row(
    names: &mut Names,
    [name, aside]: [&str; 2],
    cells: impl IntoIterator<Item = Option<f64>>,
    source: impl Into<Origin>,
) -> Row {
    let source = source.into().0.map(|text| names.intern(&text));
    (names.intern(name), names.intern(aside), cells.into_iter().collect(), source)
}

/// The path of a node of the call tree.
pub fn place(summary: &Summary, node: NodeId) -> String {
    match &summary.top_down.tree.path(node, &summary.names)[..] {
        [] => "(outside any region)".into(),
        path => path.join(" / "),
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    Seconds,
    /// Seconds either way.
    Noise,
    Bytes,
    BytesPerSecond,
    Count,
    Rank,
    Percent,
    /// A percentage with a bar.
    Share,
    /// The seconds of the slowest rank, with a bar from the two columns before: least and mean.
    Spread,
    /// Signed seconds with a bar.
    Change,
    ChangePercent,
}

impl Page {
    /// Leaves out the tables that have no rows, and the card if none is left.
    pub fn add_card(&mut self, id: &'static str, title: &'static str, mut tables: Vec<Table>) {
        tables.retain(|table| !table.rows.is_empty());
        self.cards.extend((!tables.is_empty()).then_some(Card { id, title, tables }));
    }
}

/// Each name as `[whole]`, or as `[whole, short]` if it is long.
fn whole_and_short<S: Serializer>(names: &Names, serializer: S) -> Result<S::Ok, S::Error> {
    let whole: Vec<_> = names.iter().map(printable).collect();
    let short = shorten(&whole, NAME_WIDTH);
    serializer.collect_seq(whole.iter().zip(&short).map(|(whole, short)| match whole == short {
        true => vec![&**whole],
        false => vec![&**whole, short],
    }))
}
