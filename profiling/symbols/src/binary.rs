//! One module's file, if it is still the one that ran, and its debug information.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use kp_profile::Module;
use object::{Object, ReadCache};

use crate::Frame;
use crate::table::Table;

/// Where distributions install the debug information that they strip.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    AllLines,
    /// Not those that a distribution has installed: the C library's take a tenth of a second to unpack.
    OwnLines,
}

pub enum Binary {
    Lines(Box<Loader>),
    Symbols(Table),
}

struct Identity {
    build: String,
    /// The name of a separate file with the debug information.
    debug_link: Option<PathBuf>,
    has_lines: bool,
}

fn identify(path: &Path) -> Option<Identity> {
    // To open a pipe would be to wait for ever.
    let facts = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let bytes = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&bytes).ok()?;
    let id = file.build_id().ok()?;
    Some(Identity {
        build: id.map_or_else(|| Module::build_from_file(&facts), Module::build_from_id),
        debug_link: file.gnu_debuglink().ok().flatten().map(|it| OsStr::from_bytes(it.0).into()),
        has_lines: file.has_debug_symbols(),
    })
}

impl Binary {
    pub fn open(module: &Module, depth: Depth) -> Option<Binary> {
        let path = Path::new(&module.path);
        let same_build = |path: &Path| identify(path).filter(|it| it.build == module.build);
        let Identity { debug_link: link, has_lines, .. } = same_build(path)?;
        let folder = path.parent()?;
        let mut linked =
            link.iter().flat_map(|it| [folder.join(it), folder.join(".debug").join(it)]);
        let linked = linked.find(|it| same_build(it).is_some());
        let installed = (module.build.split_at_checked(2)).map(|(start, rest)| {
            PathBuf::from(format!("{DEBUG_FOLDER}/.build-id/{start}/{rest}.debug"))
        });
        let wants_lines = depth == Depth::AllLines || has_lines || linked.is_some();
        let separate = linked.or_else(|| installed.filter(|it| same_build(it).is_some()));
        let read = |path: &Path| match wants_lines {
            true => Loader::new(path).ok().map(|it| Binary::Lines(it.into())),
            false => Table::read(path).map(Binary::Symbols),
        };
        let mut choices = separate.as_deref().into_iter().chain([path]);
        // A build may have replaced the file meanwhile.
        choices.find_map(|it| read(it).filter(|_| same_build(it).is_some()))
    }

    pub fn frames(&self, offset: u64) -> Vec<Frame> {
        let loader = match self {
            Binary::Lines(loader) => loader,
            Binary::Symbols(table) => {
                return Vec::from_iter(
                    table.symbol_at(offset).map(|it| Frame { symbol: it.into(), line: None }),
                );
            }
        };
        let mut frames = Vec::new();
        let mut found = loader.find_frames(offset).ok();
        while let Some(frame) = found.as_mut().and_then(|found| found.next().ok()?) {
            let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
            let line = frame.location.and_then(|it| Some((it.file?.to_owned(), it.line?)));
            frames.push(Frame { symbol: name.unwrap_or_default().into_owned(), line });
        }
        // Debug information may lack the class and the namespace, which the symbol has.
        // `_init` has no size, so in a stripped library it would seem to hold all that follows.
        if let Some(symbol) = loader.find_symbol(offset).filter(|it| *it != "_init") {
            let line = frames.pop().and_then(|outermost| outermost.line);
            frames.push(Frame { symbol: symbol.into(), line });
        }
        frames
    }
}
