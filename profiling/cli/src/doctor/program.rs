//! Whether a program can load tools.

use std::io;
use std::path::Path;

use super::Remark::{self, Fine, Note, Problem};
use crate::binary::{self, Kokkos};
use crate::chain::{LIST, OLD_LIST, variable};
use crate::locate;
use crate::output::shown;

pub fn examine(named: &Path) -> Vec<Remark> {
    let path = if named.exists() { Some(named.into()) } else { locate::program(named) };
    match path.filter(|path| path.is_file()).map(|path| examine_file(&path)) {
        Some(Ok(remarks)) => remarks,
        Some(Err(error)) => vec![Problem(format!("{}: {error}", shown(named)))],
        None => vec![Problem(format!("{}: no such program", shown(named)))],
    }
}

fn examine_file(path: &Path) -> io::Result<Vec<Remark>> {
    let name = shown(path);
    if !binary::is_binary(path)? {
        let advice = "name the program that it starts, or the module that holds Kokkos";
        return Ok(vec![Note(format!("{name} is a script or other text; {advice}"))]);
    }
    let listing = binary::libraries(path);
    let lacking = listing.lines().filter_map(|line| line.trim().strip_suffix(" => not found"));
    let mut remarks: Vec<_> = lacking
        .map(|library| Problem(format!("{name} needs {library}, which is not found")))
        .collect();
    if listing.contains("not a dynamic executable") || listing.contains("statically linked") {
        remarks.push(Problem(format!("{name} is linked statically, so it cannot load a tool")));
    }
    remarks.extend(match binary::find_kokkos(path)? {
        Some((file, kokkos)) => judge(&shown(&file), kokkos),
        None => vec![Note(format!(
            "there is no Kokkos in {name} or the libraries that it is linked to; if it is a \
             launcher or an interpreter, name the program or module that it loads"
        ))],
    });
    Ok(remarks)
}

fn judge(file: &str, kokkos: Kokkos) -> Vec<Remark> {
    if kokkos == Kokkos::WithoutLibdl {
        return vec![Problem(format!(
            "the Kokkos in {file} was built without libdl, so it loads no tool; rebuild it with \
             -DKokkos_ENABLE_LIBDL=ON"
        ))];
    }
    let mut remarks = vec![Fine(format!("the Kokkos in {file} can load tools"))];
    if kokkos == Kokkos::Old {
        let text = format!(
            "it is older than 3.7 and reads only {OLD_LIST}, which kp run sets if it finds \
             the program in its command; otherwise give --old-kokkos to kp run or kp env"
        );
        let is_ignored = variable(LIST).is_some() && variable(OLD_LIST).is_none();
        remarks.push(if is_ignored { Problem(text) } else { Note(text) });
    }
    remarks
}
