//! What the scripts of the page are given. `page/types.d.ts` says the same for them.

use kp_analysis::shorten::shorten;
use kp_profile::text::printable;
use kp_profile::{Kind, NameId, Names};
use serde::{Serialize, Serializer};

const NAME_WIDTH: usize = 84;

#[derive(Default, Serialize)]
pub struct Page {
    pub title: String,
    pub tiles: Vec<Tile>,
    pub caveats: Vec<String>,
    pub findings: Vec<String>,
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

#[derive(Serialize)]
pub struct Flame {
    pub compares: bool,
    /// The root first, and each node after its parent.
    pub frames: Vec<Frame>,
}

/// Parent, kind, name, then calls and seconds; in a comparison also the old side's, and whether the
/// change of the name is within noise.
pub type Frame = (u32, Kind, NameId, [f32; 2], [f32; 2], bool);

/// Tables of which one is shown at a time.
#[derive(Serialize)]
pub struct Card {
    pub title: &'static str,
    pub tables: Vec<Table>,
}

#[derive(Serialize)]
pub struct Table {
    pub title: String,
    pub note: String,
    pub columns: Vec<(String, Unit)>,
    /// The rows come sorted by the size of this column, largest first.
    pub sorted_by: usize,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn new(title: &str, note: String, columns: &[(&str, Unit)], rows: Vec<Row>) -> Table {
        let columns =
            columns.iter().map(|&(title, unit)| (printable(title).into(), unit)).collect();
        Table { title: printable(title).into(), note, columns, sorted_by: 0, rows }
    }
}

/// A name, a word or a place to show beside it, one number for each column, and its source.
pub type Row = (NameId, NameId, Vec<Option<f64>>, NameId);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    Seconds,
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
    pub fn add_card(&mut self, title: &'static str, mut tables: Vec<Table>) {
        tables.retain(|table| !table.rows.is_empty());
        self.cards.extend((!tables.is_empty()).then_some(Card { title, tables }));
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
