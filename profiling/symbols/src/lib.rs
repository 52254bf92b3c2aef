//! From an address in a program or library to its function, file and line.
#![forbid(unsafe_code)]

mod binary;
mod caller;
mod function;
mod sampled;
mod table;

use std::sync::Arc;

use hashbrown::HashMap;
use kp_profile::Module;

use self::binary::{Binary, Depth};
pub use self::caller::Callers;

/// One function that an address is in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// As the compiler wrote it, which is mostly mangled. Empty if it is not known.
    pub symbol: String,
    /// The file and the line, where there is debug information.
    pub line: Option<(String, u32)>,
}

/// Opens each module once, and looks each address up once.
#[derive(Default)]
pub struct Symbols {
    /// A module that is open for all its lines is not opened again for fewer.
    modules: HashMap<Module, (Depth, Option<Opened>)>,
}

struct Opened {
    binary: Binary,
    known: HashMap<u64, Arc<[Frame]>>,
}

impl Symbols {
    /// The functions at `offset`, which is the address less the module's load bias: the inlined
    /// ones from the innermost outwards, and last the one that holds them. Of a return address,
    /// subtract 1 first. There are no frames in stripped code, and `None` means that the file has
    /// gone or has been rebuilt.
    fn frames(&mut self, module: &Module, offset: u64, depth: Depth) -> Option<Arc<[Frame]>> {
        let is_enough = |(open_to, opened): &(Depth, Option<Opened>)| {
            *open_to == depth || !matches!(opened, Some(Opened { binary: Binary::Symbols(_), .. }))
        };
        if !self.modules.get(module).is_some_and(is_enough) {
            let opened =
                Binary::open(module, depth).map(|binary| Opened { binary, known: HashMap::new() });
            self.modules.insert(module.clone(), (depth, opened));
        }
        let Opened { binary, known } = self.modules.get_mut(module)?.1.as_mut()?;
        Some(known.entry(offset).or_insert_with(|| binary.frames(offset).into()).clone())
    }
}
