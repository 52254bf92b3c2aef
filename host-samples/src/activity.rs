//! What a stack says that its thread is doing.

use kp_profile::host::Category;

use crate::modules::Role;
use crate::unwind::{Code, Frame};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Activity {
    pub category: Category,
    pub function: Option<Code>,
    /// That of a function of MPI's or the system's. For any other, the function through which its
    /// library was entered, which has a name even if that is stripped.
    pub caller: Option<Code>,
}

impl Activity {
    pub fn of(frames: &[Frame], category: Category) -> Activity {
        let entry = entry_of(frames);
        let is_mpi = entry.is_some_and(|entry| frames[entry].role == Role::Mpi);
        if let Some(hook) = program_frame(frames).filter(|it| it.role == Role::Ours && !is_mpi) {
            return Activity { category, function: Some((hook.function.0, 0)), caller: None };
        }
        let caller = match entry {
            Some(entry) => frames[entry + 1..].iter().find(|it| it.role != Role::Ours),
            None => way_in(frames),
        };
        Activity {
            category: if is_mpi { Category::Mpi } else { category },
            function: frames.get(entry.unwrap_or(0)).map(|frame| frame.function),
            caller: caller.map(|frame| frame.function),
        }
    }

    pub fn unnamed(category: Category) -> Activity {
        Activity { category, function: None, caller: None }
    }
}

/// Inside MPI or the system's libraries: the frame of the function that the program has called.
pub fn entry_of(frames: &[Frame]) -> Option<usize> {
    let system = frames.iter().take_while(|frame| frame.role == Role::System).count();
    frames.iter().rposition(|frame| frame.role == Role::Mpi).or(system.checked_sub(1))
}

/// The function that another module has called. If that has jumped to the first frame's and left no
/// frame itself, the one that has called.
fn way_in(frames: &[Frame]) -> Option<&Frame> {
    match frames.iter().position(|frame| frame.function.0 != frames[0].function.0)? {
        1 => Some(&frames[1]).filter(|frame| frame.role == Role::Other),
        outside => Some(&frames[outside - 1]),
    }
}

fn program_frame(frames: &[Frame]) -> Option<&Frame> {
    frames.iter().find(|frame| frame.role != Role::System)
}

pub fn is_under_openmp(frames: &[Frame]) -> bool {
    frames.iter().any(|frame| frame.role == Role::OpenMp)
}

/// Whether it is the program's own work, and not OpenMP's starting and waiting.
pub fn is_work(frames: &[Frame]) -> bool {
    program_frame(frames).is_none_or(|it| it.role != Role::OpenMp)
}
