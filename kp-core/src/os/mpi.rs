//! The program's own MPI, found at run time.
//!
//! A handle is an address in Open MPI and in the standard ABI, and a 32-bit number in the MPICH
//! family. Either travels in one register, so one set of signatures serves both.
#![allow(unsafe_code)]

use std::ffi::c_int;

use super::library::{Library, path_of};

type Handle = usize;

const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// `MPI_COMM_WORLD`, `MPI_BYTE` and `MPI_THREAD_SERIALIZED`.
struct Constants {
    world: Handle,
    byte: Handle,
    serialized: c_int,
}

const MPICH: Constants = Constants { world: 0x4400_0000, byte: 0x4c00_010d, serialized: 2 };
/// That of MPI 5, whoever implements it.
const STANDARD_ABI: Constants = Constants { world: 0x101, byte: 0x247, serialized: 2048 };

/// An MPI that this thread may call.
pub struct Mpi {
    library: Library,
    constants: Constants,
    pub size: u32,
}

/// A private copy of `MPI_COMM_WORLD`, so that our messages never meet the program's.
pub struct World {
    library: Library,
    communicator: Handle,
    byte: Handle,
    pub rank: u32,
    pub size: u32,
}

/// Calls an MPI function whose arguments have the given types, and tells whether it succeeded.
macro_rules! call {
    ($library:expr, $name:literal $(, $value:expr => $type:ty)*) => {
        // SAFETY: each use states the signature from the MPI standard, with buffers that fit.
        unsafe { $library.symbol::<unsafe extern "C" fn($($type),*) -> c_int>($name).map(|f| f($($value),*)) }
            .filter(|&status| status == 0)
            .ok_or(concat!($name, " failed"))
    };
}

impl Mpi {
    /// Waits for no other rank. The error says why the program's MPI cannot be used.
    pub fn find() -> Result<Mpi, &'static str> {
        let library = Library::loaded_with("MPI_Initialized").ok_or("the program has no MPI")?;
        let (mut started, mut ended, mut level, mut on_main) = (0, 0, 0, 0);
        call!(library, "MPI_Initialized", &mut started => *mut c_int)?;
        call!(library, "MPI_Finalized", &mut ended => *mut c_int)?;
        if ended != 0 {
            return Err("the program finalized MPI before Kokkos");
        } else if started == 0 {
            return Err("the program never started MPI");
        }
        let constants = constants(&library)
            .ok_or("the MPI has none of the interfaces of Open MPI, MPICH and MPI 5")?;
        call!(library, "MPI_Query_thread", &mut level => *mut c_int)?;
        call!(library, "MPI_Is_thread_main", &mut on_main => *mut c_int)?;
        if on_main == 0 && level < constants.serialized {
            return Err("Kokkos was finalized on a thread that may not call MPI");
        }
        let mut size = 0;
        call!(library, "MPI_Comm_size", constants.world => Handle, &mut size => *mut u32)?;
        Ok(Mpi { library, constants, size })
    }

    /// Collective.
    pub fn join(self) -> Result<World, &'static str> {
        let Mpi { library, constants: Constants { world, byte, .. }, size } = self;
        let (mut communicator, mut rank) = (0, 0);
        call!(library, "MPI_Comm_dup", world => Handle, &mut communicator => *mut Handle)?;
        call!(library, "MPI_Comm_rank", communicator => Handle, &mut rank => *mut u32)?;
        Ok(World { library, communicator, byte, rank, size })
    }
}

impl World {
    pub fn send(&self, to: u32, message: &[u8]) -> Result<(), &'static str> {
        let length = message.len().to_le_bytes();
        for part in [&length[..]].into_iter().chain(message.chunks(MAX_MESSAGE_BYTES)) {
            call!(self.library, "MPI_Send", part.as_ptr() => *const u8, part.len() as c_int => c_int,
                self.byte => Handle, to => u32, 0 => c_int, self.communicator => Handle)?;
        }
        Ok(())
    }

    pub fn receive(&self, from: u32) -> Result<Vec<u8>, &'static str> {
        let fill = |part: &mut [u8]| {
            let mut status = [0u64; 8];
            call!(self.library, "MPI_Recv", part.as_mut_ptr() => *mut u8, part.len() as c_int => c_int,
                self.byte => Handle, from => u32, 0 => c_int, self.communicator => Handle,
                status.as_mut_ptr() => *mut u64)
            .map(drop)
        };
        let mut length = 0usize.to_le_bytes();
        fill(&mut length)?;
        let mut message = vec![0; usize::from_le_bytes(length)];
        message.chunks_mut(MAX_MESSAGE_BYTES).try_for_each(fill)?;
        Ok(message)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = call!(self.library, "MPI_Comm_free", &mut self.communicator => *mut Handle);
    }
}

/// A wrong guess would end the job, so an unknown MPI gives none.
fn constants(library: &Library) -> Option<Constants> {
    // An MPI 5 that was built with its own handles answers -1.
    let (mut major, mut minor) = (-1, -1);
    let _ =
        call!(library, "MPI_Abi_get_version", &mut major => *mut c_int, &mut minor => *mut c_int);
    // A profiler's wrapper has `MPI_Send`, but leaves this name to the MPI itself.
    let file = path_of(library.address("PMPI_Send").or_else(|| library.address("MPI_Send"))?)?;
    if major > 0 || file.file_name()?.to_string_lossy().contains("mpi_abi") {
        // Its drafts had other handles.
        return (major == 1).then_some(STANDARD_ABI);
    } else if let Some(world) = library.address("ompi_mpi_comm_world") {
        return Some(Constants { world, byte: library.address("ompi_mpi_byte")?, serialized: 2 });
    }
    let (mut version, mut length) = (vec![0u8; 1 << 15], 0);
    call!(library, "MPI_Get_library_version", version.as_mut_ptr() => *mut u8, &mut length => *mut c_int)
        .ok()?;
    let version = String::from_utf8_lossy(&version);
    let is_mpich = ["MPICH", "MVAPICH", "Intel(R) MPI"].iter().any(|name| version.contains(name));
    is_mpich.then_some(MPICH)
}
