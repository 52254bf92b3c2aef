//! The functions in a file's symbol table, which is much less to read than its debug information.

use std::fs::File;
use std::path::Path;

use object::{Object, ObjectSymbol, ReadCache, SymbolKind};

/// Each function's start, size and symbol, in the order of their starts.
pub struct Table(Vec<(u64, u64, String)>);

impl Table {
    pub fn read(path: &Path) -> Option<Table> {
        let bytes = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let symbols = file.symbols().chain(file.dynamic_symbols());
        let functions = symbols
            .filter(|it| it.kind() == SymbolKind::Text && it.is_definition() && it.size() > 0);
        let entry = |it: object::Symbol<_>| {
            Some((it.address(), it.size(), it.name().ok()?.split('@').next()?.to_owned()))
        };
        let mut functions: Vec<_> = functions.filter_map(entry).collect();
        // Of `__libc_free`, `cfree` and `free`, the shortest is the one that programs call.
        functions.sort_unstable_by(|a, b| (a.0, a.2.len(), &a.2).cmp(&(b.0, b.2.len(), &b.2)));
        functions.dedup_by_key(|it| it.0);
        Some(Table(functions))
    }

    pub fn symbol_at(&self, offset: u64) -> Option<&str> {
        let (start, size, symbol) =
            &self.0[self.0.partition_point(|it| it.0 <= offset).checked_sub(1)?];
        (offset - start < *size).then_some(symbol)
    }
}
